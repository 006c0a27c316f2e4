#include "core/linux/fs/jit_files.h"

#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/base/job_state.h"
#include "core/capture/capture.h"
#include "core/link/notes.h"
#include "core/link/outbox.h"
#include "core/linux/process.h"
#include "core/memory/heap.h"
#include "lib/string.h"
#include "lib/wire/jit.h"

#define MAX_PID_DIGITS 9

static struct {
    u64 bytes;
    bool has_stopped;
} sent JOB_STATE;

/* 0 unless the name is the prefix, a number and the suffix. */
static u32 number_in(struct bytes name, const char *prefix, const char *suffix)
{
    size_t first = strlen(prefix), end = name.size - strlen(suffix);
    u32 number = 0;

    if (name.size <= first + strlen(suffix) || end - first > MAX_PID_DIGITS ||
        memcmp(name.data, prefix, first) != 0 ||
        memcmp(name.data + end, suffix, name.size - end) != 0)
        return 0;
    for (size_t i = first; i < end; i++) {
        if (name.data[i] < '0' || name.data[i] > '9')
            return 0;
        number = number * 10 + (u32)(name.data[i] - '0');
    }
    return number;
}

static bool may_send(u64 size)
{
    if (sent.has_stopped)
        return false;
    sent.bytes += size;
    sent.has_stopped = sent.bytes > MAX_JIT_BYTES || !heap_has_plenty();
    if (sent.has_stopped)
        run_warn("JIT code from some point on has no names, or old ones: %s",
                 sent.bytes > MAX_JIT_BYTES ? "the program's perf maps and jitdumps passed 1 GiB"
                                            : "give the machine more --memory");
    return !sent.has_stopped;
}

/* `space` is the writer's, or NULL. */
static void send(struct node *node, const struct space *space, u64 offset, u64 size)
{
    static u8 piece[FRAME_MAX_PAYLOAD];
    u64 now = clock_now();
    struct jit_data_message message = {
        .time = now,
        .clock = job.deterministic ? 0 : clock_to_ns(now),
        .file = node_number(node),
        .format = node->jit.format,
        .process = node->jit.process,
        .writer = space ? space->id + 1 : 0,
        .offset = offset,
        .left = size,
        .data.data = piece,
    };

    node->jit.sent_until = offset + size;
    for (; message.left; message.offset += message.data.size) {
        message.data.size = MIN(message.left, outbox_data_size());
        message.left -= message.data.size;
        if (!may_send(message.data.size) ||
            !content_read(&node->content, message.offset, piece, message.data.size))
            return;
        outbox_send(&jit_data_layout, &message);
    }
}

/* A file that is written through a mapping is first made long, and so ends in a hole. */
static u64 size_until_hole(const struct content *content, u64 offset)
{
    u64 end = offset;

    while (end < content->size && content_find_page(content, end))
        end = MIN(align_down(end, PAGE_SIZE) + PAGE_SIZE, content->size);
    return end - offset;
}

void jit_files_note_name(struct node *node, struct bytes name)
{
    if (!S_ISREG(node->mode) || node->jit.format)
        return;

    u32 of_map = number_in(name, "perf-", ".map"), of_dump = number_in(name, "jit-", ".dump");

    if (!of_map && !of_dump)
        return;
    node->jit.format = of_map ? JIT_PERF_MAP : JIT_DUMP;
    node->jit.process = of_map ?: of_dump;

    /* It was written under another name. One from the host is about some other run. */
    if (node->content.written)
        send(node, this_space(), 0, size_until_hole(&node->content, 0));
}

void jit_files_send_write(struct node *node, u64 offset, u64 size)
{
    struct space *space = this_space();

    send(node, space, offset, size);

    /* Code may have been replaced with no change to its mapping, and PT has to begin a slice. */
    if (node->jit.format == JIT_DUMP && space->pt_settings)
        thread_fail(capture_code_changed(space, 0, 0));
}

void jit_files_send_rest(struct node *node)
{
    if (node->jit.format && node->content.written)
        send(node, NULL, node->jit.sent_until,
             size_until_hole(&node->content, node->jit.sent_until));
}
