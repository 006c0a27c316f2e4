#include "core/linux/signal/signal.h"

#include "core/base/job.h"
#include "core/base/outcome.h"
#include "core/capture/capture.h"
#include "core/link/notes.h"
#include "core/linux/rseq.h"
#include "core/linux/signal/frame.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

#define HANDLER_DEFAULT 0
#define HANDLER_IGNORE  1
#define MAX_QUEUED      4096
#define SYSCALL_SIZE    2
#define UNBLOCKABLE     (signal_bit(SIGKILL) | signal_bit(SIGSTOP))
#define ABOUT_CPU_TIME  (signal_bit(SIGPROF) | signal_bit(SIGVTALRM))
#define HARMLESS_BY_DEFAULT                                                                        \
    (signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH))
#define STOPPING_BY_DEFAULT                                                                        \
    (signal_bit(SIGSTOP) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) | signal_bit(SIGTTOU))

struct queued_signal {
    struct list_link link;
    siginfo_t info;
};

struct signal_action signal_actions[SIGNAL_COUNT + 1] JOB_STATE;
static struct pending_signals for_process JOB_STATE;
static size_t queued_count JOB_STATE;

siginfo_t signal_details(int number, int code)
{
    siginfo_t info;

    memset(&info, 0, sizeof(info));
    info.si_signo = number;
    info.si_code = code;
    if (code == SI_USER || code == SI_TKILL) {
        info.si_pid = FIRST_PROCESS_ID;
        info.si_uid = (u32)job.user_id;
    }
    return info;
}

static bool is_ignored(int number)
{
    u64 handler = signal_actions[number].handler;

    return handler == HANDLER_IGNORE ||
           (handler == HANDLER_DEFAULT && signal_bit(number) & HARMLESS_BY_DEFAULT);
}

static bool would_take(const struct task *task, u64 set)
{
    return set & (~task->blocked | task->awaited);
}

/* Each CPU has its turn, so that a program's own profiler sees all of its busy threads. */
static struct task *find_running_taker(u64 bit)
{
    static size_t turn JOB_STATE;

    for (size_t i = 0; i < program_cpu_count; i++) {
        struct task *task = task_of(program_cpus[turn++ % program_cpu_count]->thread);

        if (task && would_take(task, bit))
            return task;
    }
    return NULL;
}

/* The first thread if it can, as on Linux: programs count on a signal to end its waits. */
static struct task *find_taker(u64 bit)
{
    struct task *running = bit & ABOUT_CPU_TIME ? find_running_taker(bit) : NULL;

    if (running)
        return running;
    list_for_each(struct task, task, &all_threads, thread.in_all_threads) {
        if (would_take(task, bit))
            return task;
    }
    return NULL;
}

static void offer(struct task *taker, u64 bit)
{
    if (!taker)
        return;
    taker->offered |= bit;
    sched_interrupt(&taker->thread);
}

static struct pending_signals *pending_for(struct task *task)
{
    return task ? &task->pending : &for_process;
}

siginfo_t *signal_queued_by_timer(struct task *task, int timer_id)
{
    list_for_each(struct queued_signal, queued, &pending_for(task)->queue, link) {
        if (queued->info.si_code == SI_TIMER && queued->info.si_tid == timer_id)
            return &queued->info;
    }
    return NULL;
}

s64 signal_send(struct task *task, const siginfo_t *info)
{
    struct pending_signals *pending = pending_for(task);
    u64 bit = signal_bit(info->si_signo);
    struct task *taker = task ? (would_take(task, bit) ? task : NULL) : find_taker(bit);
    bool merges = info->si_signo < SIGRTMIN && info->si_code != SI_TIMER;

    if ((pending->set & bit && merges) ||
        (taker && !(taker->awaited & bit) && is_ignored(info->si_signo)))
        return 0;

    bool has_room = queued_count < MAX_QUEUED || merges;
    struct queued_signal *queued = has_room ? heap_alloc(sizeof(*queued)) : NULL;
    if (!queued)
        return -EAGAIN;
    queued->info = *info;
    list_append(&pending->queue, &queued->link);
    pending->set |= bit;
    queued_count++;
    if (!task)
        offer(taker, bit);
    else if (taker)
        sched_interrupt(&taker->thread);
    return 0;
}

void signal_raise(int number)
{
    siginfo_t info = signal_details(number, SI_USER);

    signal_send(this_task(), &info);
}

static bool take_from(struct pending_signals *pending, u64 set, siginfo_t *info)
{
    bool taken = false;

    if (!(pending->set & set))
        return false;

    int number = 1 + __builtin_ctzll(pending->set & set);
    list_for_each(struct queued_signal, queued, &pending->queue, link) {
        if (queued->info.si_signo != number)
            continue;
        if (taken)
            return true; /* and it stays pending */
        *info = queued->info;
        list_remove(&queued->link);
        heap_free(queued);
        queued_count--;
        taken = true;
    }
    pending->set &= ~signal_bit(number);
    return taken;
}

static void drop_all(struct pending_signals *pending, u64 set)
{
    for (siginfo_t dropped; take_from(pending, set, &dropped);)
        continue;
}

bool signal_take(u64 set, siginfo_t *info)
{
    return take_from(&this_task()->pending, set, info) || take_from(&for_process, set, info);
}

u64 signals_pending(void)
{
    return this_task()->pending.set | for_process.set;
}

void signal_action_changed(int number)
{
    if (!is_ignored(number))
        return;
    drop_all(&for_process, signal_bit(number));
    list_for_each(struct task, task, &all_threads, thread.in_all_threads)
        drop_all(&task->pending, signal_bit(number));
}

/* What the calling thread must act on now. Signals that were offered to another are not its own. */
static u64 signals_due(void)
{
    const struct task *task = this_task();

    return (task->pending.set | (for_process.set & task->offered)) & ~task->blocked;
}

/* Finds other takers for what the calling thread was offered and now blocks. */
static void pass_on_blocked_offers(void)
{
    struct task *task = this_task();
    u64 left = task->offered & task->blocked & for_process.set;

    task->offered &= ~task->blocked & for_process.set;
    for (; left; left &= left - 1) {
        u64 bit = BIT(__builtin_ctzll(left));

        offer(find_taker(bit), bit);
    }
}

void signals_set_blocked(u64 set)
{
    struct task *task = this_task();

    task->offered |= task->blocked & ~set;
    task->blocked = set & ~UNBLOCKABLE;
    pass_on_blocked_offers();
}

s64 signals_block_for_call(u64 from, size_t size)
{
    struct task *task = this_task();
    u64 set;

    if (!from)
        return 0;
    if (size != sizeof(set))
        return -EINVAL;
    if (!get_user(&set, from))
        return -EFAULT;
    task->mask_to_restore = task->blocked;
    task->must_restore_mask = true;
    signals_set_blocked(set);
    return 0;
}

enum wake_reason signals_wait(struct list *waiters, u64 deadline)
{
    if (signals_due())
        return WAKE_SIGNAL;
    return sched_wait(waiters, deadline, true);
}

void signal_kill_process(int number, u64 fault_address, const char *reason)
{
    const struct stack_report *stack = capture_user_stack(this_thread());

    run_end(&(struct exit_message){
        .cause = CAUSE_SIGNALLED,
        .code = (u64)number,
        .thread = this_thread()->id,
        .fault_address = fault_address,
        .stack_end = stack->end,
        .stack = {(const u8 *)stack->frames, stack->depth * sizeof(u64)},
        .reason = bytes_of_text(reason),
    });
}

/* `action` is that of the handler about to run, or NULL. */
static void settle_syscall(struct trap_frame *frame, const struct signal_action *action)
{
    s64 error = -(s64)frame->rax;

    if (frame->vector != VECTOR_SYSCALL)
        return;
    frame->vector = 0; /* from here on, rax is the program's own */
    if (error != ERESTART_IF_ASKED && error != ERESTART_UNHANDLED)
        return;
    if (action && !(error == ERESTART_IF_ASKED && action->flags & SA_RESTART)) {
        frame->rax = (u64)-EINTR;
    } else {
        frame->rax = frame->error;
        frame->rip -= SYSCALL_SIZE;
    }
}

static bool enter_handler(struct trap_frame *frame, const siginfo_t *info)
{
    struct task *task = this_task();
    struct signal_action action = signal_actions[info->si_signo];

    settle_syscall(frame, &action);
    rseq_resume(frame, true);
    if (!signal_frame_push(frame, info, &action,
                           task->must_restore_mask ? task->mask_to_restore : task->blocked))
        return false;
    task->must_restore_mask = false;
    if (action.flags & SA_RESETHAND)
        signal_actions[info->si_signo].handler = HANDLER_DEFAULT;
    signals_set_blocked(task->blocked | action.mask |
                        (action.flags & SA_NODEFER ? 0 : signal_bit(info->si_signo)));
    return true;
}

void signal_force(const siginfo_t *info, const char *reason)
{
    bool can_handle = signal_actions[info->si_signo].handler > HANDLER_IGNORE &&
                      !(this_task()->blocked & signal_bit(info->si_signo));

    if (!can_handle || !enter_handler(thread_frame(this_thread()), info))
        signal_kill_process(info->si_signo, (u64)info->si_addr, reason);
}

static void deliver(struct trap_frame *frame, const siginfo_t *info)
{
    int number = info->si_signo;

    if (is_ignored(number))
        return;
    if (signal_actions[number].handler != HANDLER_DEFAULT) {
        if (!enter_handler(frame, info))
            signal_kill_process(SIGSEGV, frame->rsp, "no stack for a signal handler");
    } else if (signal_bit(number) & STOPPING_BY_DEFAULT) {
        run_warn("the program stopped itself with signal %d, and was continued at once", number);
    } else {
        signal_kill_process(number, 0, "");
    }
}

void signals_deliver(struct trap_frame *frame)
{
    struct task *task = this_task();
    siginfo_t info;

    for (;;) {
        while (!run_has_ended() && signal_take(signals_due(), &info))
            deliver(frame, &info);
        settle_syscall(frame, NULL);
        if (!task->must_restore_mask)
            break;
        task->must_restore_mask = false;
        signals_set_blocked(task->mask_to_restore);
    }
    pass_on_blocked_offers();
    rseq_resume(frame, false);
}

void signals_thread_ends(struct task *task)
{
    drop_all(&task->pending, UINT64_MAX);
    task->blocked = UINT64_MAX;
    pass_on_blocked_offers();
}
