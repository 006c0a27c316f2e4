#include "core/linux/wait_causes.h"

#include "arch/paging.h"
#include "core/linux/fs/console.h"
#include "core/linux/fs/host_request.h"
#include "core/linux/process.h"
#include "core/space/user_copy.h"

/* glibc's mutex: the word that a waiter expects in it, and where it keeps its owner's id. */
#define MUTEX_CONTENDED    2
#define MUTEX_OWNER_OFFSET 8

/* Any other waits for the file in its first argument. Only a FIFO keeps an open waiting. */
static const u8 reasons_of_syscalls[] = {
    [__NR_nanosleep] = WAIT_SLEEP,
    [__NR_clock_nanosleep] = WAIT_SLEEP,
    [__NR_wait4] = WAIT_CHILD,
    [__NR_waitid] = WAIT_CHILD,
    [__NR_vfork] = WAIT_CHILD,
    [__NR_clone] = WAIT_CHILD,
    [__NR_clone3] = WAIT_CHILD,
    [__NR_epoll_wait] = WAIT_POLL,
    [__NR_epoll_pwait] = WAIT_POLL,
    [__NR_epoll_pwait2] = WAIT_POLL,
    [__NR_pause] = WAIT_SIGNAL,
    [__NR_rt_sigsuspend] = WAIT_SIGNAL,
    [__NR_rt_sigtimedwait] = WAIT_SIGNAL,
    [__NR_flock] = WAIT_FILE_LOCK,
    [__NR_fcntl] = WAIT_FILE_LOCK,
    [__NR_semop] = WAIT_IPC,
    [__NR_semtimedop] = WAIT_IPC,
    [__NR_msgsnd] = WAIT_IPC,
    [__NR_msgrcv] = WAIT_IPC,
    [__NR_open] = WAIT_PIPE,
    [__NR_openat] = WAIT_PIPE,
    [__NR_openat2] = WAIT_PIPE,
    [__NR_creat] = WAIT_PIPE,
    [__NR_splice] = WAIT_PIPE,
    [__NR_execve] = WAIT_JOIN,
    [__NR_execveat] = WAIT_JOIN,
};

static enum wait_reason reason_of_descriptor(int descriptor)
{
    const struct file *file = descriptor_any_file(descriptor);

    if (!file)
        return WAIT_OTHER;
    if (console_owns(file))
        return WAIT_INPUT;
    if (S_ISFIFO(file->node->mode))
        return WAIT_PIPE;
    if (S_ISSOCK(file->node->mode))
        return WAIT_SOCKET;
    return S_ISCHR(file->node->mode) ? WAIT_TERMINAL : WAIT_OTHER;
}

static struct wait_cause cause_of_futex(u64 address, u32 expected)
{
    u32 owner = 0;

    /* A join waits for the word that holds the other's id to be cleared. */
    if (expected >= FIRST_PROCESS_ID) {
        for_each_task(task, this_process()) {
            if (task->id == expected && task->id_to_clear == address)
                return (struct wait_cause){.reason = WAIT_JOIN, .object = task->thread.id};
        }
    }

    /* The futex's own page is known to be there. */
    if (expected == MUTEX_CONTENDED && address % PAGE_SIZE + MUTEX_OWNER_OFFSET < PAGE_SIZE)
        get_user(&owner, address + MUTEX_OWNER_OFFSET);
    return (struct wait_cause){WAIT_FUTEX, address, owner};
}

static enum wait_reason reason_of_syscall(u32 number, const struct trap_frame *frame)
{
    if (number == __NR_poll || number == __NR_ppoll)
        return (u32)frame->rsi ? WAIT_POLL : WAIT_SLEEP;
    if (number == __NR_select || number == __NR_pselect6)
        return (u32)frame->rdi ? WAIT_POLL : WAIT_SLEEP;
    if (number < ARRAY_SIZE(reasons_of_syscalls) && reasons_of_syscalls[number])
        return reasons_of_syscalls[number];
    return reason_of_descriptor((int)frame->rdi);
}

struct wait_cause wait_cause_of_caller(void)
{
    const struct thread *thread = this_thread();
    const struct trap_frame *frame = thread_frame(thread);
    const struct list *waiters = thread->in_queue.list;

    /* Any syscall can run into these three. */
    if (waiters == &host_request.asker || waiters == &host_request.next_askers)
        return (struct wait_cause){.reason = WAIT_FETCH};
    if (!thread->interruptible)
        return (struct wait_cause){.reason = WAIT_LINK};
    if (waiters == &this_process()->stopped_tasks)
        return (struct wait_cause){.reason = WAIT_STOPPED};

    if (frame->error == __NR_futex)
        return cause_of_futex(frame->rdi, (u32)frame->rdx);
    return (struct wait_cause){.reason = reason_of_syscall((u32)frame->error, frame)};
}
