#include "core/linux/signal/delivery.h"

#include "core/base/clock.h"
#include "core/capture/capture.h"
#include "core/link/notes.h"
#include "core/linux/exit.h"
#include "core/linux/groups.h"
#include "core/linux/rseq.h"
#include "core/linux/signal/frame.h"
#include "core/linux/syscall.h"
#include "core/linux/wait.h"
#include "lib/string.h"

#define SYSCALL_SIZE 2

void signal_kill_process(int number, u64 fault_address, const char *reason)
{
    const struct stack_report *stack = capture_user_stack(this_thread());

    process_end(&(struct exit_message){
        .cause = CAUSE_SIGNALLED,
        .code = (u64)number,
        .thread = this_thread()->id,
        .fault_address = fault_address,
        .stack_end = stack->end,
        .stack = {(const u8 *)stack->frames, stack->depth * sizeof(u64)},
        .reason = bytes_of_text(reason),
    });
}

static bool was_cut_short(const struct trap_frame *frame)
{
    s64 error = -(s64)frame->rax;

    return frame->vector == VECTOR_SYSCALL && error >= ERESTART_IF_ASKED &&
           error <= ERESTART_ALWAYS;
}

/* Decides what the program finds in rax when the handler returns. */
static void settle_syscall(struct trap_frame *frame, const struct signal_action *action)
{
    s64 error = -(s64)frame->rax;
    bool restarts =
        error == ERESTART_ALWAYS || (error == ERESTART_IF_ASKED && action->flags & SA_RESTART);

    if (was_cut_short(frame) && restarts) {
        frame->rax = frame->error;
        frame->rip -= SYSCALL_SIZE;
    } else if (was_cut_short(frame)) {
        frame->rax = (u64)-EINTR;
    }
    if (frame->vector == VECTOR_SYSCALL)
        frame->vector = 0; /* from here on, rax is the program's own */
}

static bool enter_handler(struct trap_frame *frame, const siginfo_t *info)
{
    struct task *task = this_task();
    struct signal_action *action = &task->process->actions[info->si_signo];

    settle_syscall(frame, action);
    rseq_resume(frame, true);
    if (!signal_frame_push(frame, info, action,
                           task->must_restore_mask ? task->mask_to_restore : task->blocked))
        return false;
    task->must_restore_mask = false;
    if (action->flags & SA_RESETHAND)
        action->handler = HANDLER_DEFAULT;
    signals_set_blocked(task->blocked | action->mask |
                        (action->flags & SA_NODEFER ? 0 : signal_bit(info->si_signo)));
    return true;
}

void signal_force(const siginfo_t *info, const char *reason)
{
    bool can_handle = this_process()->actions[info->si_signo].handler > HANDLER_IGNORE &&
                      !(this_task()->blocked & signal_bit(info->si_signo));

    if (!can_handle || !enter_handler(thread_frame(this_thread()), info))
        signal_kill_process(info->si_signo, (u64)info->si_addr, reason);
}

static void stop_process(struct process *process, int number)
{
    if (process_count == 1) {
        run_warn("the program stopped itself with signal %d, and was continued at once", number);
        return;
    }
    if (number != SIGSTOP && group_is_orphaned(process->inherited.group))
        return;
    process->is_stopped = true;
    for_each_task(task, process)
        sched_interrupt(&task->thread);
    wait_report(process, (struct process_news){CLD_STOPPED, number});
}

static void deliver(struct trap_frame *frame, const siginfo_t *info)
{
    struct process *process = this_process();
    int number = info->si_signo;

    if (signal_is_ignored(process, number))
        return;
    if (process->actions[number].handler != HANDLER_DEFAULT) {
        if (!enter_handler(frame, info))
            signal_kill_process(SIGSEGV, frame->rsp, "no stack for a signal handler");
    } else if (signal_bit(number) & STOPPING_BY_DEFAULT) {
        stop_process(process, number);
    } else {
        signal_kill_process(number, 0, "");
    }
}

bool signals_deliver(struct trap_frame *frame)
{
    struct task *task = this_task();
    siginfo_t info;

    if (task->must_die)
        task_exit();
    if (task_is_dying(task)) {
        signal_kill_process(SIGKILL, 0, "");
        return false;
    }
    if (task->process->is_stopped) {
        sched_wait(&task->process->stopped_tasks, TIME_NEVER, true);
        return false;
    }
    if (signals_due() && signal_take(signals_due(), &info)) {
        deliver(frame, &info);
        return false;
    }
    if (task->must_restore_mask) {
        task->must_restore_mask = false;
        signals_set_blocked(task->mask_to_restore);
        return false;
    }
    if (was_cut_short(frame)) { /* and no handler ran, so the program need not know */
        syscall_dispatch(frame);
        return false;
    }
    task->deadline = 0;
    if (task->offered)
        signals_pass_on_offers();
    rseq_resume(frame, false);
    return !task->must_die;
}
