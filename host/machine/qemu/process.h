/*
 * The QEMU process. It dies with this command, however that ends, and all that it is given lies in
 * memory: there is no temporary file to leave behind.
 */
#pragma once

#include <sys/types.h>

#include "host/util/mapped_file.h"
#include "host/util/memory.h"

/* A zeroed one is empty. */
struct qemu_command {
    ARRAY(char *) words; /* after the program's name */
    ARRAY(int) descriptors;
};

/* One option, and its value unless `format` is NULL. */
PRINTF_LIKE(3, 4)
void qemu_option(struct qemu_command *command, const char *option, const char *format, ...);

/*
 * Hands QEMU a copy of a descriptor, and returns its number there. DESCRIPTOR_PATH opens it anew.
 */
int qemu_share(struct qemu_command *command, int descriptor);
#define DESCRIPTOR_PATH "/proc/self/fd/%d"

/* Returns our end of a socket pair, which does not block. `their_number` is the other, in QEMU. */
int qemu_socket(struct qemu_command *command, int *their_number);

void qemu_command_release(struct qemu_command *command);

struct qemu_process {
    pid_t pid;
    int monitor;        /* for qmp.h */
    int output;         /* its stdout and stderr; -1 once it has closed them by ending */
    struct buffer said; /* the start of that output, with a NUL after it */
    struct buffer replies;
    u64 deadline; /* by monotonic_ns(), or 0: qemu_wait() fails once it is overdue */
};

/* Empties `command`. Only one QEMU runs at a time. */
void qemu_spawn(struct qemu_process *process, const char *program, struct qemu_command *command);

/* Reads what it has said. False once it has ended, or has reported that KVM cannot go on. */
bool qemu_is_alive(struct qemu_process *process);

/*
 * Waits until `descriptor` is ready or QEMU has said more, or a little while; -1 is never ready.
 * False if QEMU is dead or `deadline` has passed. Exits if the user asks for a stop.
 */
bool qemu_wait(struct qemu_process *process, int descriptor, short events, u64 deadline);

/* Whether its deadline has passed, not counting time for which a busy host has kept it waiting. */
bool qemu_is_overdue(const struct qemu_process *process);

/* Of the process that has this thread. */
typedef ARRAY(pid_t) thread_list;
thread_list threads_beside(pid_t thread);

void qemu_wait_for_end(struct qemu_process *process, u64 limit);

/* Lets it end by itself, so that plugins can write their results, and passes on what it said. */
void qemu_quit(struct qemu_process *process);

/* Ends it at once. Returns a phrase for what had become of it, which the caller frees. */
char *qemu_kill(struct qemu_process *process);
