#include "host/link/connection.h"

#include <stdlib.h>
#include <unistd.h>

#include "host/link/boot_log.h"
#include "host/link/line.h"
#include "host/link/sorter.h"
#include "host/util/clock.h"
#include "host/util/encode.h"
#include "lib/link/channel.h"
#include "lib/string.h"

#define QUEUE_SIZE     (2 * MIB)
#define READS_PER_PUMP 16

/* How long a missing frame is waited for, where no kernel has promised to send it again. */
#define GAP_PATIENCE  (5 * NS_PER_SECOND)
#define CLOSE_TIMEOUT NS_PER_SECOND

/* A window has nothing to poll, so it is looked at: often while it is in use. */
#define STREAM_WAIT_MS      25
#define BUSY_WINDOW_WAIT_MS 1
#define IDLE_WINDOW_WAIT_MS 4
#define WINDOW_IDLE_AFTER   (50 * NS_PER_MS)

/* Stands before the payload of a frame that the channel has had no room for. */
struct overflow_entry {
    u16 size;
    u8 type;
};

struct connection {
    struct connection_options options;
    struct line line;
    u64 bytes_read;
    struct buffer boot_log;
    struct buffer overflow;
    size_t overflow_taken;
    struct sorter sorter;
    struct channel channel;
    u8 queue[QUEUE_SIZE];
};

static struct connection *open_over(struct line line, const struct connection_options *options)
{
    struct connection *connection = xcalloc(1, sizeof(*connection));
    struct channel_config config = {
        .is_host = true,
        .is_slow = !line.memory,
        .speaks_first = options->speaks_first || line.memory,
        .skips_backlog = options->skips_backlog,
        .identity = ((u32)clock_ns(CLOCK_REALTIME) ^ (u32)getpid() << 16) | 1,
        .encoding = line.memory ? ENCODING_BINARY : options->encoding,
        .queue = connection->queue,
        .queue_size = sizeof(connection->queue),
    };

    connection->options = *options;
    connection->line = line;
    channel_open(&connection->channel, &config, monotonic_ns());
    return connection;
}

struct connection *connection_over_descriptors(int input, int output,
                                               const struct connection_options *options)
{
    return open_over(line_over_descriptors(input, output), options);
}

struct connection *connection_over_window(int file, const struct connection_options *options)
{
    return open_over(line_over_window(file, options->is_dump), options);
}

static void queue_overflow(struct connection *connection)
{
    struct buffer *overflow = &connection->overflow;

    while (connection->overflow_taken < overflow->size &&
           send_queue_has_room(&connection->channel.send_queue)) {
        const u8 *next = overflow->data + connection->overflow_taken;
        struct overflow_entry entry;

        memcpy(&entry, next, sizeof(entry));
        channel_send(&connection->channel, entry.type,
                     (struct bytes){next + sizeof(entry), entry.size});
        connection->overflow_taken += sizeof(entry) + entry.size;
    }
    if (connection->overflow_taken == overflow->size)
        connection->overflow_taken = overflow->size = 0;
}

static void write_output(struct connection *connection)
{
    u64 now = monotonic_ns();

    queue_overflow(connection);
    for (struct bytes output; (output = channel_output(&connection->channel, now)).size;) {
        size_t size = line_write(&connection->line, output);

        channel_wrote(&connection->channel, size);
        if (size < output.size)
            return;
    }
}

int connection_prepare_poll(struct connection *connection,
                            struct pollfd entries[CONNECTION_POLL_COUNT])
{
    const struct line *line = &connection->line;

    write_output(connection);
    entries[0] = (struct pollfd){.fd = line->ended ? -1 : line->input, .events = POLLIN};
    entries[1] = (struct pollfd){.fd = connection->channel.output.size ? line->output : -1,
                                 .events = POLLOUT};
    if (!line->memory)
        return STREAM_WAIT_MS;
    if (line->is_dump)
        return 0;
    return monotonic_ns() - connection->channel.input_at < WINDOW_IDLE_AFTER ? BUSY_WINDOW_WAIT_MS
                                                                             : IDLE_WINDOW_WAIT_MS;
}

/* False if the line had nothing. */
static bool read_input(struct connection *connection)
{
    struct channel *channel = &connection->channel;
    size_t capacity;
    u8 *room = decoder_room(&channel->decoder, &capacity);
    size_t size = line_read(&connection->line, room, capacity);
    u64 now = monotonic_ns();
    struct frame frame;

    connection->bytes_read += size;
    if (!channel->peer.heard)
        boot_log_append(&connection->boot_log, (struct bytes){room, size});
    channel_filled(channel, size, now);
    while (channel_digest(channel, now, connection->line.ended, &frame))
        if (connection->options.overhears)
            sorter_add(&connection->sorter, &frame, now);
    if (channel->peer.newer_version && !channel->peer.has_answered)
        fail("the kernel speaks format version %u, and this baretrace reads %u; use the baretrace "
             "that made its image",
             channel->peer.newer_version, FORMAT_VERSION);
    return size;
}

bool connection_pump(struct connection *connection)
{
    for (unsigned reads = 0; reads < READS_PER_PUMP && read_input(connection);)
        reads++;
    write_output(connection);
    return !connection->line.ended;
}

static bool gap_is_final(const struct connection *connection, const struct held_frame *behind)
{
    const struct channel *channel = &connection->channel;

    if (connection->line.ended)
        return true;
    if (channel->peer.present && channel->peer.answers &&
        behind->frame.run == channel->receive_queue.run)
        return behind->frame.sequence < channel->receive_queue.taken;
    return monotonic_ns() - behind->arrived_at > GAP_PATIENCE;
}

bool connection_receive(struct connection *connection, struct frame *frame)
{
    struct sorter *sorter = &connection->sorter;

    if (!connection->options.overhears)
        return channel_receive(&connection->channel, frame);
    while (channel_receive(&connection->channel, frame))
        sorter_add(sorter, frame, monotonic_ns());
    if (sorter_take(sorter, false, frame))
        return true;
    return sorter_first(sorter) && gap_is_final(connection, sorter_first(sorter)) &&
           sorter_take(sorter, true, frame);
}

void connection_stop_reading(struct connection *connection)
{
    connection->line.ended = true;
    read_input(connection);
}

bool connection_has_room(const struct connection *connection)
{
    return !connection->overflow.size && send_queue_has_room(&connection->channel.send_queue);
}

void connection_send(struct connection *connection, u8 type, struct bytes payload)
{
    struct overflow_entry entry = {(u16)payload.size, type};

    if (connection_has_room(connection)) {
        channel_send(&connection->channel, type, payload);
    } else {
        buffer_append(&connection->overflow, &entry, sizeof(entry));
        buffer_append(&connection->overflow, payload.data, payload.size);
    }
}

void connection_send_message(struct connection *connection, const struct message_layout *layout,
                             const void *message)
{
    u8 payload[FRAME_MAX_PAYLOAD];

    connection_send(connection, layout->type, encode_or_fail(layout, message, payload));
}

size_t connection_payload_size(const struct connection *connection)
{
    return connection->line.memory ? FRAME_MAX_PAYLOAD : SERIAL_PAYLOAD_SIZE;
}

struct connection_state connection_state(const struct connection *connection)
{
    const struct channel *channel = &connection->channel;

    return (struct connection_state){
        .heard = channel->peer.heard,
        .answered = channel->peer.has_answered,
        .restarted = channel->peer.restarted,
        .busy = channel->peer.status.flags & STATUS_BUSY,
        .takes_jobs = channel->peer.status.flags & STATUS_TAKES_JOBS,
        .has_more = channel->peer.present && channel->peer.status.end > channel->receive_queue.next,
        .has_frames = channel->receive_queue.next > channel->receive_queue.taken,
        .boot_log = bytes_of_buffer(&connection->boot_log),
        .silence = monotonic_ns() - channel->peer.heard_at,
        .bytes_read = connection->bytes_read,
        .backlog = channel->peer.status.backlog,
        .unsent = send_queue_unconfirmed_size(&channel->send_queue) + connection->overflow.size -
                  connection->overflow_taken,
    };
}

/* A board may be waiting for our word before it powers off, and the word may be damaged. */
static void say_goodbye(struct connection *connection)
{
    struct channel *channel = &connection->channel;
    u64 deadline = monotonic_ns() + CLOSE_TIMEOUT;
    u32 serial = channel->serial;

    channel->must_ask = channel->owes_status = true;
    while (connection_pump(connection) && channel->peer.present && channel->peer.answers &&
           channel->peer.status.echo < serial && monotonic_ns() < deadline) {
        struct pollfd entries[CONNECTION_POLL_COUNT];

        poll(entries, CONNECTION_POLL_COUNT, connection_prepare_poll(connection, entries));
    }
}

void connection_close(struct connection *connection)
{
    if (connection->channel.peer.has_answered &&
        (connection->options.overhears || connection->options.skips_backlog))
        say_goodbye(connection);
    line_close(&connection->line);
    sorter_free(&connection->sorter);
    free(connection->overflow.data);
    free(connection->boot_log.data);
    free(connection);
}
