#include "host/machine/qemu/qmp.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/util/clock.h"

#define REPLY_LIMIT_NS (120 * NS_PER_SECOND)

static bool send_command(int monitor, const char *name, const char *arguments, int descriptor)
{
    char *line = xprintf("{\"execute\":\"%s\",\"arguments\":{%s}}\n", name, arguments);
    struct iovec text = {line, strlen(line)};
    struct msghdr message = {.msg_iov = &text, .msg_iovlen = 1};
    _Alignas(struct cmsghdr) u8 control[CMSG_SPACE(sizeof(descriptor))] = {0};

    if (descriptor >= 0) {
        struct cmsghdr header = {.cmsg_len = CMSG_LEN(sizeof(descriptor)),
                                 .cmsg_level = SOL_SOCKET,
                                 .cmsg_type = SCM_RIGHTS};

        memcpy(control, &header, sizeof(header));
        memcpy(control + CMSG_LEN(0), &descriptor, sizeof(descriptor));
        message.msg_control = control;
        message.msg_controllen = sizeof(control);
    }
    bool sent = sendmsg(monitor, &message, MSG_NOSIGNAL) == (ssize_t)text.iov_len;

    free(line);
    return sent;
}

/* Replaces the line that the last call returned. */
static const char *read_line(struct qemu_process *process, u64 deadline)
{
    struct buffer *replies = &process->replies;
    u8 *end = replies->size ? memchr(replies->data, '\0', replies->size) : NULL;

    if (end) {
        replies->size -= (size_t)(end + 1 - replies->data);
        memmove(replies->data, end + 1, replies->size);
    }
    while (!replies->size || !(end = memchr(replies->data, '\n', replies->size))) {
        u8 text[4096];
        ssize_t size = read(process->monitor, text, sizeof(text));

        if (size > 0)
            buffer_append(replies, text, (size_t)size);
        else if (!qemu_wait(process, size ? process->monitor : -1, POLLIN, deadline))
            return NULL;
    }
    *end = '\0';
    return (const char *)replies->data;
}

/* Passes over the greeting and events. */
static const char *read_reply(struct qemu_process *process)
{
    u64 deadline = monotonic_ns() + REPLY_LIMIT_NS;
    const char *line;

    while ((line = read_line(process, deadline)) && !strstr(line, "{\"error\":")) {
        if (strstr(line, "{\"return\":"))
            return line;
    }
    return NULL;
}

/* A QEMU that cannot be written to has ended: reading then waits for its last words. */
const char *qmp_execute(struct qemu_process *process, const char *name, const char *arguments)
{
    send_command(process->monitor, name, arguments, -1);
    return read_reply(process);
}

bool qmp_open(struct qemu_process *process)
{
    return qmp_execute(process, "qmp_capabilities", "");
}

bool qmp_pass_descriptor(struct qemu_process *process, const char *name, int descriptor)
{
    char *arguments = xprintf("\"fdname\":\"%s\"", name);
    bool passed = send_command(process->monitor, "getfd", arguments, descriptor);

    free(arguments);
    return passed && read_reply(process);
}
