#include "core/linux/fs/console.h"

#include <asm/ioctls.h>

#include "core/base/job.h"
#include "core/base/outcome.h"
#include "core/link/outbox.h"
#include "core/linux/fs/special.h"
#include "core/linux/output.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/linux/tty/pty.h"
#include "core/memory/pages.h"
#include "core/sched/scheduler.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

#define STANDARD_OUTPUT 1
#define STANDARD_ERROR  2
#define STREAM_COUNT    3

/* A program that has read this much is sent more than it asks for, up to as much again. */
#define READ_AHEAD_AFTER (64 * KIB)
#define LARGE_INPUT_SIZE (2 * MIB)

static struct {
    u8 small[FRAME_MAX_PAYLOAD], *large;
    size_t start, end, capacity;
    u64 total;
    bool asked, at_end;
    struct list filler;
} input JOB_STATE;

static bool output_closed[STREAM_COUNT] JOB_STATE;
static struct readiness readiness JOB_STATE;

static u64 stream_of(const struct file *file)
{
    return (u64)file->state;
}

static bool is_terminal(u64 stream)
{
    return job.terminals & BIT(stream);
}

/* A terminal goes both ways, whichever of its streams it was opened as. 0 if there is no way. */
static u64 output_of(const struct file *file)
{
    if (stream_of(file) || !is_terminal(0))
        return stream_of(file);
    if (is_terminal(STANDARD_OUTPUT))
        return STANDARD_OUTPUT;
    return is_terminal(STANDARD_ERROR) ? STANDARD_ERROR : 0;
}

static size_t input_ready(const struct file *file)
{
    return file_is_readable(file) ? input.end - input.start : 0;
}

static u8 *input_data(void)
{
    return input.large ?: input.small;
}

static void ask_for_more(void)
{
    size_t room = input.capacity - input.end, size = MIN(room, outbox_data_size());

    input.asked = true;
    outbox_send(&input_request_layout, &(struct input_request_message){size, room - size});
    service_wake();
}

/* While the buffer is empty. */
static void ask_for_input(void)
{
    if (!input.large && input.total >= READ_AHEAD_AFTER)
        input.large = pages_alloc(LARGE_INPUT_SIZE, PAGES_FOR_PROGRAM, 0);
    input.start = input.end = 0;
    input.capacity = input.large ? MIN(input.total, LARGE_INPUT_SIZE) : outbox_data_size();
    ask_for_more();
}

/* A deterministic job must not see when the input came, nor in what pieces. */
static void await_full_buffer(void)
{
    while (!run_has_ended() && !input.at_end && input.end < input.capacity) {
        if (!input.asked)
            ask_for_more();
        sched_wait_for_host(&input.filler);
    }
}

/* The host reads its stdin only on request, so a program that reads none takes none. */
static bool has_input_or_asks(void)
{
    if (input.start < input.end || input.at_end || !job.has_host)
        return true;
    if (!input.asked)
        ask_for_input();
    if (job.deterministic)
        await_full_buffer();
    return input.start < input.end || input.at_end;
}

static bool is_watched_for_input(void)
{
    list_for_each(struct watcher, watcher, &readiness.watchers, link) {
        if (watcher->events & POLLIN)
            return true;
    }
    return false;
}

static s64 read_input(struct file *file, struct transfer *to)
{
    s64 error = 0;

    while (to->left && !error && !has_input_or_asks())
        error = to->never_wait ? -EAGAIN : file_wait(file, POLLIN);
    if (error || !to->left)
        return error;

    size_t size = MIN(to->left, input.end - input.start);
    if (!transfer_give(to, input_data() + input.start, size))
        return -EFAULT;
    input.start += size;
    input.at_end &= !is_terminal(0); /* one can type on after Ctrl-D */

    /* An edge-triggered epoll would not look again. */
    if (size && input.start == input.end && is_watched_for_input() && has_input_or_asks())
        readiness_signal(&readiness, POLLIN);
    return (s64)size;
}

static s64 write_output(struct file *file, struct transfer *from)
{
    static u8 piece[FRAME_MAX_PAYLOAD];
    u64 stream = output_of(file);
    size_t done = 0, since_wait = 0;

    while (from->left) {
        size_t part = MIN(from->left, outbox_data_size());

        /* A full outbox still takes one small write. */
        if (!from->in_kernel && (!done || since_wait + part > ATOMIC_WRITE_SIZE)) {
            output_wait_for_room();
            since_wait = 0;
        }
        if (output_closed[stream]) {
            signal_raise(SIGPIPE);
            return count_or_error(done, -EPIPE);
        }
        if (!transfer_take(from, piece, part))
            return count_or_error(done, -EFAULT);
        outbox_send(&output_layout, &(struct output_message){stream, {piece, part}});
        since_wait += part;
        done += part;
    }
    return (s64)done;
}

static u32 poll_console(struct file *file, u32 wanted)
{
    u32 ready = 0;

    if (file_is_writable(file))
        ready = POLLOUT | (output_closed[output_of(file)] ? POLLERR : 0);
    if (file_is_readable(file) && wanted & (POLLIN | POLLRDNORM) && has_input_or_asks())
        ready |= input_ready(file) || is_terminal(0) ? POLLIN : POLLHUP;
    return ready;
}

/* The new file goes those of the ways asked for that the stream has. */
static s64 open_stream(struct file *file, u64 stream)
{
    file->state = (void *)stream;

    bool has_input = !stream || (is_terminal(0) && is_terminal(stream));
    bool reads = file_is_readable(file) && has_input;
    bool writes = file_is_writable(file) && output_of(file);

    if (reads != writes)
        file->flags = (file->flags & ~(u32)O_ACCMODE) | (reads ? O_RDONLY : O_WRONLY);
    file->readiness = &readiness;
    return reads || writes ? 0 : -EACCES;
}

static s64 open_again(struct file *file)
{
    return open_stream(file, file->node->argument);
}

/* The host's terminal stays in its usual modes. Node puts them back at its exit, and insists. */
static s64 set_modes(u64 from)
{
    struct termios modes;

    if (!get_user(&modes, from))
        return -EFAULT;
    return memcmp(&modes, &usual_modes, sizeof(modes)) ? syscall_unsupported(ENOTTY) : 0;
}

static s64 console_ioctl(struct file *file, u32 request, u64 argument)
{
    struct winsize window = {(u16)job.terminal_rows, (u16)job.terminal_columns, 0, 0};

    if (!is_terminal(stream_of(file)))
        return -ENOTTY;
    switch (request) {
    case TCGETS:
        return put_user(argument, &usual_modes) ? 0 : -EFAULT;
    case TCSETS:
    case TCSETSW:
    case TCSETSF:
        return set_modes(argument);
    case TIOCGWINSZ:
        return put_user(argument, &window) ? 0 : -EFAULT;
    case TIOCGPGRP:
        return put_user(argument, &(int){(int)this_process()->inherited.group}) ? 0 : -EFAULT;
    default:
        return syscall_unsupported(ENOTTY);
    }
}

static const struct file_ops console_ops = {
    .open = open_again,
    .receive = read_input,
    .send = write_output,
    .poll = poll_console,
    .bytes_ready = input_ready,
    .ioctl = console_ioctl,
};

bool console_owns(const struct file *file)
{
    return file->ops == &console_ops;
}

bool console_open(void)
{
    static const char *const names[STREAM_COUNT] = {"/dev/pts/0", "/dev/pts/1", "/dev/pts/2"};

    for (u64 stream = 0; stream < STREAM_COUNT; stream++) {
        struct node *node = node_create((is_terminal(stream) ? S_IFCHR : S_IFIFO) | 0600);
        struct file *file = file_create(&console_ops, node, stream ? O_WRONLY : O_RDONLY);

        if (descriptor_add(file, false) < 0 ||
            (is_terminal(stream) && !special_name(node, names[stream])))
            return false;
        node->argument = stream;
        node->device = is_terminal(stream) ? SLAVE_DEVICE(0) : 0;
        node->ops = &console_ops;
        open_again(file);
    }
    return true;
}

s64 console_open_terminal(struct file *file)
{
    file->ops = &console_ops;
    for (u64 stream = 0; stream < STREAM_COUNT; stream++) {
        if (is_terminal(stream) && !open_stream(file, stream))
            return 0;
    }
    return -ENXIO;
}

void console_accept(const struct frame *frame)
{
    struct input_message message;

    if (!input.asked || !message_decode(&input_layout, frame, &message))
        return;

    size_t size = MIN(message.data.size, input.capacity - input.end);
    if (size)
        memcpy(input_data() + input.end, message.data.data, size);
    input.end += size;
    input.total += size;
    input.at_end = !size;
    input.asked = message.more_follows;
    if (job.deterministic)
        sched_wake_all(&input.filler);
    else
        readiness_signal(&readiness, POLLIN);
}

void console_close_output(u64 descriptor)
{
    if (descriptor < STREAM_COUNT)
        output_closed[descriptor] = true;
    readiness_signal(&readiness, POLLOUT);
}

void console_release(void)
{
    pages_free(input.large, LARGE_INPUT_SIZE);
    input.large = NULL;
}
