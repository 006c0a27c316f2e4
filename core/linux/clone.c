/* The birth of threads and processes. */

#include <linux/sched.h>

#include "arch/msr.h"
#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/capture/capture.h"
#include "core/capture/probes/regions.h"
#include "core/link/outbox.h"
#include "core/linux/limits.h"
#include "core/linux/pidfd.h"
#include "core/linux/program.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/pages.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

/* Threads share all of these, and processes none. */
#define THREAD_FLAGS (CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)
#define OTHER_FLAGS                                                                                \
    (CLONE_VM | CLONE_VFORK | CLONE_PARENT | CLONE_PIDFD | CLONE_CLEAR_SIGHAND | CLONE_SYSVSEM |   \
     CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID |              \
     CLONE_DETACHED | CLONE_UNTRACED | CLONE_IO)

static s64 check(const struct clone_args *how)
{
    bool is_thread = how->flags & CLONE_THREAD;

    if ((is_thread && !(how->flags & CLONE_SIGHAND)) ||
        (how->flags & CLONE_SIGHAND && !(how->flags & CLONE_VM)) ||
        (is_thread && how->flags & (CLONE_PIDFD | CLONE_CLEAR_SIGHAND)) ||
        how->exit_signal > SIGNAL_COUNT)
        return -EINVAL;
    if ((how->flags & ~(u64)OTHER_FLAGS) != (is_thread ? THREAD_FLAGS : 0) || how->set_tid_size)
        return syscall_unsupported(EINVAL);
    if (!is_thread && !job.follows_processes)
        return syscall_unsupported(ENOSYS);
    if (how->flags & CLONE_SETTLS && how->tls >= USER_END)
        return -EPERM;
    if (thread_count >= limit_of(RLIMIT_NPROC) || (!is_thread && process_count == MAX_PROCESSES))
        return -EAGAIN;
    return this_task()->must_die ? -EINTR : 0;
}

static void inherit_thread(struct task *child, const struct clone_args *how)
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
    thread->initial_sp = how->stack ? frame->rsp : parent->thread.initial_sp;
    thread->affinity = parent->thread.affinity;
    thread->nice = parent->thread.nice;
    child->scheduling_policy = parent->scheduling_policy;
    thread->policy = parent->thread.policy;
    memcpy(thread->name, parent->thread.name, THREAD_NAME_SIZE);
    child->blocked = parent->blocked;
    child->id_to_clear = how->flags & CLONE_CHILD_CLEARTID ? how->child_tid : 0;
    if (how->flags & CLONE_VM)
        return;
    child->signal_stack = parent->signal_stack;
    child->rseq_area = parent->rseq_area;
    child->rseq_signature = parent->rseq_signature;
}

/* NULL if there is no memory. */
static struct space *share_or_copy_space(bool shares)
{
    struct space *original = this_space();

    if (shares) {
        original->users++;
        return original;
    }

    struct space *copy = space_fork(original);
    if (copy) {
        outbox_describe(&space_layout,
                        &(struct space_message){clock_now(), copy->id, original->id});
        thread_fail(capture_space_forked(copy, original));
    }
    return copy;
}

static s64 open_pidfd(struct process *child, u64 to)
{
    s64 descriptor = pidfd_open_for(child, 0);

    if (descriptor < 0 || put_user(to, &(int){(int)descriptor}))
        return MIN(descriptor, 0);
    descriptor_close((int)descriptor);
    return -EFAULT;
}

static s64 make_process(struct task *task, const struct clone_args *how)
{
    struct process *maker = this_process(), *child = process_create(task);

    if (!child)
        return -ENOMEM;

    s64 error = descriptors_copy(&child->descriptors, &maker->descriptors) ? 0 : -ENOMEM;
    if (!error && how->flags & CLONE_PIDFD)
        error = open_pidfd(child, how->pidfd);
    if (error) {
        descriptors_free(&child->descriptors);
        process_reap(child);
        return error;
    }
    child->inherited = maker->inherited;
    limits_watch_cpu_time(child);
    child->directory = node_hold(maker->directory);
    child->program = node_hold(maker->program);
    child->exit_signal = how->flags & CLONE_PARENT ? maker->exit_signal : (int)how->exit_signal;
    memcpy(child->actions, maker->actions, sizeof(child->actions));
    if (how->flags & CLONE_CLEAR_SIGHAND)
        signals_reset_handlers(child);
    process_set_parent(child, how->flags & CLONE_PARENT ? maker->parent : maker);
    process_announce(child,
                     (struct process_message){.parent = maker->id, .change = PROCESS_FORKED});
    return 0;
}

static s64 equip(struct task *task, const struct clone_args *how)
{
    thread_fail(capture_thread_begins(&task->thread));
    if (this_thread()->failure)
        return -ENOMEM;

    struct space *space = share_or_copy_space(how->flags & CLONE_VM);
    s64 error = space ? 0 : -ENOMEM;

    if (!error && how->flags & CLONE_THREAD)
        process_add_task(this_process(), task);
    else if (!error)
        error = make_process(task, how);
    if (!error)
        task->thread.space = space;
    else if (space)
        task_release_space(space);
    return error;
}

static void await_exec_or_exit(struct task *child)
{
    struct task *parent = this_task();

    parent->vfork_child = child;
    child->vfork_parent = parent;
    while (parent->vfork_child && !task_is_dying(parent))
        sched_wait(NULL, TIME_NEVER, true);
    if (parent->vfork_child)
        parent->vfork_child->vfork_parent = NULL;
    parent->vfork_child = NULL;
}

static s64 start_task(const struct clone_args *how)
{
    s64 error = check(how);

    if (error)
        return error;

    struct task *task = task_create(run_calls->enter_program);
    if (!task)
        return -EAGAIN;
    error = equip(task, how);
    if (error) {
        task_destroy(task);
        return error;
    }

    u32 id = task->id;
    inherit_thread(task, how);
    if (!how->stack)
        thread_fail(regions_inherit(&task->thread));
    if (how->flags & CLONE_PARENT_SETTID)
        put_user(how->parent_tid, &id);
    if (how->flags & CLONE_CHILD_SETTID)
        copy_to_space(task->thread.space, how->child_tid, &id, sizeof(id));
    thread_announce(&task->thread, THREAD_STARTED);
    sched_start(&task->thread);
    if (how->flags & CLONE_VFORK)
        await_exec_or_exit(task);
    return id;
}

SYSCALL(fork, void)
{
    return start_task(&(struct clone_args){.exit_signal = SIGCHLD});
}

SYSCALL(vfork, void)
{
    return start_task(
        &(struct clone_args){.flags = CLONE_VM | CLONE_VFORK, .exit_signal = SIGCHLD});
}

SYSCALL(clone, u32 flags, u64 stack, u64 parent_id, u64 child_id, u64 tls)
{
    return start_task(&(struct clone_args){
        .flags = flags & ~(u32)CSIGNAL,
        .exit_signal = flags & CSIGNAL,
        .stack = stack,
        .pidfd = parent_id,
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
    return start_task(&how);
}
