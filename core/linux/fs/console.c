#include "core/linux/fs/console.h"

#include <asm/ioctls.h>
#include <asm/termios.h>

#include "core/base/job.h"
#include "core/link/outbox.h"
#include "core/linux/fs/special.h"
#include "core/linux/output.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/pages.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

#define STREAM_COUNT    3
#define TERMINAL_DEVICE (136 << 8) /* /dev/pts/0 */

static struct {
    struct readiness readiness;
    u8 data[FRAME_MAX_PAYLOAD];
    size_t start, end;
    bool asked, at_end;
} input JOB_STATE;

static bool output_closed[STREAM_COUNT] JOB_STATE;
static struct readiness output_readiness[STREAM_COUNT] JOB_STATE;
static size_t output_since_wait JOB_STATE;

static u64 stream_of(const struct file *file)
{
    return file->node->argument;
}

static size_t input_ready(const struct file *file)
{
    return stream_of(file) ? 0 : input.end - input.start;
}

/* The host reads its stdin only on request, so a program that reads none takes none. */
static bool has_input_or_asks(void)
{
    if (input.start < input.end || input.at_end || !job.has_host)
        return true;
    if (!input.asked) {
        outbox_send(&input_request_layout, &(struct input_request_message){outbox_data_size()});
        service_wake();
        input.asked = true;
    }
    return false;
}

static s64 read_input(struct file *file, u64 buffer, size_t size, u64 *position)
{
    s64 error = 0;

    (void)position;
    while (size && !error && !has_input_or_asks())
        error = file_wait(file, POLLIN);
    if (error || !size)
        return error;

    size = MIN(size, input.end - input.start);
    if (!copy_to_user(buffer, input.data + input.start, size))
        return -EFAULT;
    input.start += size;
    input.at_end &= !S_ISCHR(file->node->mode); /* one can type on after Ctrl-D */
    if (input.readiness.watchers.first)         /* an edge-triggered epoll would not look again */
        has_input_or_asks();
    return (s64)size;
}

/* A full outbox still takes one small write. */
static s64 await_room(struct file *file, size_t size)
{
    (void)file, (void)size;
    output_wait_for_room();
    output_since_wait = 0;
    return 0;
}

static s64 write_output(struct file *file, u64 buffer, size_t size, u64 *position)
{
    static u8 piece[FRAME_MAX_PAYLOAD];
    size_t done = 0;

    (void)position;
    while (done < size) {
        size_t part = MIN(size - done, outbox_data_size());

        if (output_since_wait + part > ATOMIC_WRITE_SIZE)
            await_room(file, part);
        output_since_wait += part;
        if (observe(output_closed[stream_of(file)])) {
            signal_raise(SIGPIPE);
            return done ? (s64)done : -EPIPE;
        }
        if (!copy_from_user(piece, buffer + done, part))
            return done ? (s64)done : -EFAULT;
        outbox_send(&output_layout, &(struct output_message){stream_of(file), {piece, part}});
        done += part;
    }
    return (s64)done;
}

static u32 poll_console(struct file *file, u32 wanted)
{
    if (stream_of(file))
        return POLLOUT | (observe(output_closed[stream_of(file)]) ? POLLERR : 0);
    if (!(wanted & (POLLIN | POLLRDNORM)) || !has_input_or_asks())
        return 0;
    return input_ready(file) || S_ISCHR(file->node->mode) ? POLLIN : POLLHUP;
}

static const struct file_ops console_ops = {
    .read = read_input,
    .write = write_output,
    .await_room = await_room,
    .poll = poll_console,
    .bytes_ready = input_ready,
};

bool console_open(void)
{
    static const char *const names[STREAM_COUNT] = {"/dev/pts/0", "/dev/pts/1", "/dev/pts/2"};

    for (u64 stream = 0; stream < STREAM_COUNT; stream++) {
        bool is_terminal = job.terminals & BIT(stream);
        struct node *node = node_create((is_terminal ? S_IFCHR : S_IFIFO) | 0600);
        struct file *file = file_create(&console_ops, node, stream ? O_WRONLY : O_RDONLY);

        if (descriptor_add(file, false) < 0 || (is_terminal && !special_name(node, names[stream])))
            return false;
        node->argument = stream;
        node->device = is_terminal ? TERMINAL_DEVICE : 0;
        file->readiness = stream ? &output_readiness[stream] : &input.readiness;
    }
    return true;
}

s64 console_ioctl(const struct file *file, u32 request, u64 argument)
{
    /* The host's terminal stays in this, its usual mode. */
    static const struct termios cooked = {
        .c_iflag = ICRNL | IXON,
        .c_oflag = OPOST | ONLCR,
        .c_cflag = B38400 | CS8 | CREAD,
        .c_lflag = ISIG | ICANON | ECHO | ECHOE | ECHOK | IEXTEN,
        .c_cc =
            {[VINTR] = '\003', [VERASE] = '\177', [VKILL] = '\025', [VEOF] = '\004', [VMIN] = 1},
    };
    struct winsize window = {(u16)job.terminal_rows, (u16)job.terminal_columns, 0, 0};

    if (file->ops != &console_ops || !S_ISCHR(file->node->mode))
        return -ENOTTY;
    switch (request) {
    case TCGETS:
        return put_user(argument, &cooked) ? 0 : -EFAULT;
    case TIOCGWINSZ:
        return put_user(argument, &window) ? 0 : -EFAULT;
    case TIOCGPGRP:
        return put_user(argument, &(int){FIRST_PROCESS_ID}) ? 0 : -EFAULT;
    default:
        return syscall_unsupported(ENOTTY);
    }
}

void console_accept(const struct frame *frame)
{
    struct input_message message;

    if (!input.asked || !message_decode(&input_layout, frame, &message))
        return;
    if (message.data.size)
        memcpy(input.data, message.data.data, message.data.size);
    input.start = 0;
    input.end = message.data.size;
    input.at_end = !message.data.size;
    input.asked = false;
    readiness_signal(&input.readiness, input.at_end ? POLL_EVERYTHING : POLLIN);
}

void console_close_output(u64 descriptor)
{
    if (descriptor < STREAM_COUNT)
        publish(output_closed[descriptor], true);
}
