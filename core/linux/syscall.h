/*
 * The syscall table. Each call runs under the kernel lock, and returns a value or minus an errno.
 */
#pragma once

#include "arch/trap.h"
#include "core/linux/abi.h"

#define PAUSE_INTERVAL (256 * KIB)

struct syscall_entry {
    u64 number;
    void (*function)(void);
};

/*
 * Defines sys_NAME and enters it in the table. A pointer into the program is a u64, so that it
 * cannot be followed by mistake. Parameters that a call leaves out, the ABI lets it ignore.
 */
#define SYSCALL(name, ...)                                                                         \
    static s64 sys_##name(__VA_ARGS__);                                                            \
    SYSCALL_ALIAS(name, name);                                                                     \
    static s64 sys_##name(__VA_ARGS__)

/* Lets sys_OTHER serve NAME too. */
#define SYSCALL_ALIAS(name, other)                                                                 \
    __attribute__((section(".syscalls"), used)) static const struct syscall_entry name##_entry = { \
        __NR_##name, (void (*)(void))sys_##other}

void syscalls_init(void);
void syscall_dispatch(struct trap_frame *frame);

/*
 * For each page of a loop that may be long, with the bytes that it has `done`. Now and
 * then it lets timers, other threads and the service loop in, as a wait would. False if
 * the thread is being killed, and the loop should end.
 */
bool syscall_pause_after(u64 done);

/* For a call that we have, in a form that we lack: names it in the summary, and returns -error. */
s64 syscall_unsupported(int error);

/* Tells the host which calls were unsupported. */
void syscalls_report(void);
