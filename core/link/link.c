#include "core/link/link.h"

#include "core/base/clock.h"
#include "core/base/cpu.h"
#include "core/link/boot_log.h"
#include "core/link/held_files.h"
#include "core/link/line.h"
#include "core/link/line_stick.h"
#include "core/link/own_symbols.h"
#include "core/link/reserved_window.h"
#include "core/link/screen.h"
#include "core/memory/pages.h"
#include "lib/crc32.h"
#include "lib/link/channel.h"

/* With no host at hand, the queue is what a late one gets, and what a slow line catches up on. */
#define MIN_QUEUE_SIZE  (4 * MIB)
#define MAX_QUEUE_SIZE  (256 * MIB)
#define QUEUE_SHARE     16 /* of memory, one part in this many */
#define WRITES_PER_POLL 64
#define HOST_PATIENCE   (60 * NS_PER_SECOND)
#define INPUT_PAUSE     (20 * NS_PER_MS)

static struct link_setup_message setup;
static bool has_job, window_is_taken;
static u64 progress_at;
static const struct line *line; /* NULL if the machine has none */
static struct channel *channel;

void link_read_setup(struct bytes baked, struct boot_info *boot)
{
    struct bytes rest = baked;
    struct frame frame;

    if (frame_find(&rest, true, &frame) == FRAME_FOUND &&
        message_decode(&link_setup_layout, &frame, &setup))
        baked = rest;
    boot_log_open(&setup);
    own_symbols_take(&baked);
    has_job = baked.size;
    window_is_taken =
        !reserve_range(boot, setup.window_address, setup.window_address + setup.window_size);
}

static const struct line *open_window(void)
{
    if (!window_is_taken)
        return window_line_open(&setup);
    screen_alarm("The firmware loaded us inside the window at 0x%lx. Choose another --window.",
                 setup.window_address);
    return NULL;
}

/* Either kind of line is better than none. */
static const struct line *open_line(void)
{
    if (setup.transport == TRANSPORT_STICK)
        return stick_line_open();

    bool wants_window = setup.transport == TRANSPORT_WINDOW;
    const struct line *found = wants_window ? open_window() : serial_line_open(&setup);

    if (!found)
        found = wants_window ? serial_line_open(&setup) : open_window();
    return found;
}

static u64 queue_size(void)
{
    u64 size = MIN_QUEUE_SIZE;

    while (!setup.host_expected && !link_keeps_runs() && size < MAX_QUEUE_SIZE &&
           2 * size <= pages_total_bytes() / QUEUE_SHARE)
        size *= 2;
    return size;
}

static u32 new_identity(void)
{
    u64 moment[] = {clock_now(), clock_wall_offset()};

    return crc32_of((const u8 *)moment, sizeof(moment)) | 1;
}

void link_open(void)
{
    line = open_line();

    bool is_serial = line && line->is_serial;
    u64 queue = pages_take(queue_size(), PAGES_LASTING, 0);
    struct channel_config config = {
        .is_slow = is_serial,
        .speaks_first = is_serial,
        .takes_jobs = !has_job,
        .identity = new_identity(),
        .encoding = is_serial ? (enum link_encoding)setup.encoding : ENCODING_BINARY,
        .queue = direct_map(queue),
        .queue_size = queue_size(),
    };

    channel = queue ? pages_alloc(sizeof(*channel), PAGES_LASTING, 0) : NULL;
    if (!channel) {
        screen_last_words("There is no memory for the link. The machine needs 128 MiB or more.");
        halt_forever();
    }
    channel_open(channel, &config, clock_ns());
    channel->two_way = setup.host_expected;
    if (!has_job)
        held_files_open();
    screen_note("Link: %s", line ? line->name : "none");
    boot_log_close();
}

/* Drawing may take longer than a FIFO lasts, so it waits for a pause in the input. */
static void show_progress(u64 now)
{
    const struct send_queue *queue = &channel->send_queue;

    if (now - progress_at < NS_PER_SECOND || now - channel->input_at < INPUT_PAUSE ||
        service_cpu->runs_program)
        return;
    progress_at = now;
    if (link_keeps_runs()) {
        line->show_progress();
        return;
    }
    screen_progress("%s. %s. %lu KiB sent, %lu KiB to go.",
                    channel->busy ? "Running"
                    : has_job     ? "Finished"
                                  : "Waiting for a job",
                    channel->peer.present ? "A host answers" : "No host answers",
                    queue->sent_position / KIB, (queue->end_position - queue->sent_position) / KIB);
}

/* True if anything came. */
static bool read_input(u64 now)
{
    size_t capacity;
    u8 *room = decoder_room(&channel->decoder, &capacity);
    size_t size = line->read(room, capacity);

    channel_filled(channel, size, now);
    for (struct frame stray; channel_digest(channel, now, false, &stray);)
        continue;
    return size;
}

/* True if it stopped only to let the caller do other work. */
static bool write_output(u64 now)
{
    for (unsigned writes = 0; writes < WRITES_PER_POLL; writes++) {
        struct bytes output = channel_output(channel, now);
        size_t size = output.size;

        if (line && size)
            size = line->write(output, channel_is_alone(channel));
        if (!size)
            return false;
        channel_wrote(channel, size);
    }
    return true;
}

bool link_poll(void)
{
    u64 now = clock_ns();

    if (!line)
        return write_output(now);

    bool busy = read_input(now);
    busy |= write_output(now);
    busy |= line->rest(channel->output.size);
    show_progress(now);
    return busy;
}

u64 link_next_poll(void)
{
    return line && line->room_at ? line->room_at : TIME_NEVER;
}

bool link_receive(struct frame *frame)
{
    while (!held_files_next(frame)) {
        if (!channel_receive(channel, frame))
            return false;
        if (!own_symbols_answer(frame) && held_files_filter(frame))
            break;
    }
    return true;
}

void link_begin_run(void)
{
    channel_begin_run(channel, setup.host_expected || channel->peer.has_sent);
}

bool link_is_two_way(void)
{
    return channel->two_way;
}

size_t link_payload_size(void)
{
    if (!channel->config.is_slow)
        return FRAME_MAX_PAYLOAD;
    return channel->two_way ? SERIAL_PAYLOAD_SIZE : ONE_WAY_PAYLOAD_SIZE;
}

bool link_has_room(void)
{
    return send_queue_has_room(&channel->send_queue);
}

void link_send(u8 type, struct bytes payload)
{
    channel_send(channel, type, payload);
}

bool link_awaits_host(void)
{
    const struct channel_peer *peer = &channel->peer;

    return peer->has_answered && !peer->present && clock_ns() - peer->heard_at < HOST_PATIENCE;
}

bool link_is_flushed(void)
{
    return channel_is_flushed(channel) && (!line || line->is_drained());
}

bool link_keeps_runs(void)
{
    return line && line->store;
}

const char *link_begin_ending(void)
{
    return link_keeps_runs() ? line->begin_ending() : NULL;
}

void link_store_run(bool is_last)
{
    if (link_keeps_runs())
        line->store(is_last);
}
