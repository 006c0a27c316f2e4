/* The birth and death of threads. */

#include <linux/sched.h>

#include "arch/msr.h"
#include "core/base/outcome.h"
#include "core/capture/capture.h"
#include "core/linux/futex.h"
#include "core/linux/process.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/pages.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

#define THREAD_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)
#define OPTIONAL_FLAGS                                                                             \
    (CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID |                     \
     CLONE_CHILD_CLEARTID | CLONE_DETACHED | CLONE_UNTRACED | CLONE_IO)

static u8 first_thread_status JOB_STATE;

static void inherit(struct task *child, const struct clone_args *how)
{
    const struct task *parent = this_task();
    struct thread *thread = &child->thread;
    struct trap_frame *frame = thread_frame(thread);

    *frame = *thread_frame(&parent->thread);
    frame->rax = 0;
    frame->rsp = how->stack ? how->stack + how->stack_size : frame->rsp;
    fpu_save(&thread->fpu);
    thread->fs_base = how->flags & CLONE_SETTLS ? how->tls : msr_read(MSR_FS_BASE);
    thread->gs_base = msr_read(MSR_SHADOW_GS_BASE);
    thread->initial_sp = frame->rsp;
    thread->affinity = parent->thread.affinity;
    thread->policy = parent->thread.policy;
    memcpy(thread->name, parent->thread.name, THREAD_NAME_SIZE);
    child->blocked = parent->blocked;
    child->id_to_clear = how->flags & CLONE_CHILD_CLEARTID ? how->child_tid : 0;
}

static s64 start_thread(const struct clone_args *how)
{
    /* libc's fork() comes this way, and the summary should use the name that people know. */
    if (!(how->flags & CLONE_THREAD))
        thread_frame(this_thread())->error = __NR_fork;
    if ((how->flags & ~(u64)OPTIONAL_FLAGS) != THREAD_FLAGS)
        return syscall_unsupported(ENOSYS); /* it asks for another process */
    if (how->flags & CLONE_SETTLS && how->tls >= USER_END)
        return -EPERM;

    struct thread *thread = thread_create(sizeof(struct task), run_calls->enter_program);
    if (!thread)
        return -EAGAIN;
    thread_fail(capture_thread_begins(thread));
    if (this_thread()->failure)
        return -ENOMEM;
    inherit(task_of(thread), how);
    if (how->flags & CLONE_PARENT_SETTID)
        put_user(how->parent_tid, &thread->id);
    if (how->flags & CLONE_CHILD_SETTID)
        put_user(how->child_tid, &thread->id);
    thread_announce(thread, THREAD_STARTED);
    sched_start(thread);
    return thread->id;
}

SYSCALL(clone, u64 flags, u64 stack, u64 parent_id, u64 child_id, u64 tls)
{
    return start_thread(&(struct clone_args){
        .flags = flags & ~(u64)CSIGNAL,
        .stack = stack,
        .parent_tid = parent_id,
        .child_tid = child_id,
        .tls = tls,
    });
}

SYSCALL(clone3, u64 arguments, size_t size)
{
    struct clone_args how = {0};

    if (size < CLONE_ARGS_SIZE_VER0)
        return -EINVAL;
    if (!copy_from_user(&how, arguments, MIN(size, sizeof(how))))
        return -EFAULT;
    return start_thread(&how);
}

SYSCALL(exit, int status)
{
    struct task *task = this_task();

    if (task->thread.id == FIRST_PROCESS_ID)
        first_thread_status = (u8)status;
    if (thread_count == 1) {
        run_end(&(struct exit_message){
            .cause = CAUSE_EXITED,
            .code = first_thread_status,
            .thread = task->thread.id,
        });
        return 0;
    }
    futex_thread_ends(task);
    signals_thread_ends(task);
    thread_announce(&task->thread, THREAD_EXITED);
    sched_exit();
}

SYSCALL(gettid, void)
{
    return this_thread()->id;
}

SYSCALL(set_tid_address, u64 address)
{
    this_task()->id_to_clear = address;
    return this_thread()->id;
}
