#include "core/linux/signal/signal.h"

#include "core/base/job_state.h"
#include "core/linux/wait.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

#define ABOUT_CPU_TIME (signal_bit(SIGPROF) | signal_bit(SIGVTALRM))
#define HARMLESS_BY_DEFAULT                                                                        \
    (signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH))

siginfo_t signal_details(int number, int code)
{
    siginfo_t info;

    memset(&info, 0, sizeof(info));
    info.si_signo = number;
    info.si_code = code;
    if (code == SI_USER || code == SI_TKILL) {
        info.si_pid = (int)this_process()->id;
        info.si_uid = this_credentials()->user.real;
    }
    return info;
}

bool signal_is_ignored(const struct process *process, int number)
{
    u64 handler = process->actions[number].handler;

    return handler == HANDLER_IGNORE ||
           (handler == HANDLER_DEFAULT && signal_bit(number) & HARMLESS_BY_DEFAULT);
}

static bool would_take(const struct task *task, u64 set)
{
    return set & (~task->blocked | task->awaited) && !task->must_die;
}

/* Each CPU has its turn, so that a program's own profiler sees all of its busy threads. */
static struct task *find_running_taker(const struct process *process, u64 bit)
{
    static size_t turn JOB_STATE;

    for (size_t i = 0; i < program_cpu_count; i++) {
        struct task *task = task_of(program_cpus[turn++ % program_cpu_count]->thread);

        if (task && task->process == process && would_take(task, bit))
            return task;
    }
    return NULL;
}

/* The first thread if it can, as on Linux: programs count on a signal to end its waits. */
static struct task *find_taker(const struct process *process, u64 bit)
{
    struct task *running = bit & ABOUT_CPU_TIME ? find_running_taker(process, bit) : NULL;

    if (running)
        return running;
    for_each_task(task, process) {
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

static void drop_everywhere(struct process *process, u64 set)
{
    signal_queue_drop(&process->pending, set);
    for_each_task(task, process)
        signal_queue_drop(&task->pending, set);
}

/* These act as they are sent, whether they are blocked, ignored or handled. */
static void settle_job_control(struct process *process, int number)
{
    if (signal_bit(number) & STOPPING_BY_DEFAULT)
        drop_everywhere(process, signal_bit(SIGCONT));
    if (number != SIGCONT)
        return;
    drop_everywhere(process, STOPPING_BY_DEFAULT);
    if (!process->is_stopped)
        return;
    process->is_stopped = false;
    sched_wake_all(&process->stopped_tasks);
    wait_report(process, (struct process_news){CLD_CONTINUED, SIGCONT});
}

/* `taker` is the thread that would have it now, if there is one. */
static s64 enqueue(struct process *process, struct signal_queue *queue, struct task *taker,
                   const siginfo_t *info)
{
    u64 bit = signal_bit(info->si_signo);

    settle_job_control(process, info->si_signo);
    if (taker && !(taker->blocked & bit) && signal_is_ignored(process, info->si_signo))
        return 0;

    s64 error = signal_queue_add(queue, info);
    if (error)
        return error;
    readiness_signal(&process->signal_readiness, POLLIN);
    offer(taker, queue == &process->pending ? bit : 0);
    return 0;
}

s64 signal_process(struct process *process, const siginfo_t *info)
{
    if (!info->si_signo || process->is_ending || process_is_zombie(process))
        return 0;
    if (info->si_signo == SIGKILL) {
        for_each_task(task, process)
            offer(task, signal_bit(SIGKILL));
    }
    return enqueue(process, &process->pending, find_taker(process, signal_bit(info->si_signo)),
                   info);
}

s64 signal_task(struct task *task, const siginfo_t *info)
{
    if (!info->si_signo || info->si_signo == SIGKILL)
        return signal_process(task->process, info);
    return enqueue(task->process, &task->pending,
                   would_take(task, signal_bit(info->si_signo)) ? task : NULL, info);
}

void signal_raise(int number)
{
    siginfo_t info = signal_details(number, SI_USER);

    signal_task(this_task(), &info);
}

bool signal_take(u64 set, siginfo_t *info)
{
    return signal_queue_take(&this_task()->pending, set, info) ||
           signal_queue_take(&this_process()->pending, set, info);
}

u64 signals_pending(void)
{
    return this_task()->pending.set | this_process()->pending.set;
}

void signal_action_changed(int number)
{
    if (signal_is_ignored(this_process(), number))
        drop_everywhere(this_process(), signal_bit(number));
}

void signals_reset_handlers(struct process *process)
{
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        struct signal_action *action = &process->actions[number];

        *action = (struct signal_action){
            .handler = action->handler == HANDLER_IGNORE ? HANDLER_IGNORE : HANDLER_DEFAULT};
    }
}

u64 signals_due(void)
{
    const struct task *task = this_task();

    return (task->pending.set | (task->process->pending.set & task->offered)) & ~task->blocked;
}

void signals_pass_on_offers(void)
{
    struct task *task = this_task();
    u64 pending = task->process->pending.set, left = task->offered & task->blocked & pending;

    task->offered &= ~task->blocked & pending;
    for (; left; left &= left - 1) {
        u64 bit = BIT(__builtin_ctzll(left));

        offer(find_taker(task->process, bit), bit);
    }
}

void signals_set_blocked(u64 set)
{
    struct task *task = this_task();

    task->offered |= task->blocked & ~set;
    task->blocked = set & ~UNBLOCKABLE;
    signals_pass_on_offers();
    if (signals_due())
        cpu_note_chores(this_cpu());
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
    cpu_note_chores(this_cpu());
    signals_set_blocked(set);
    return 0;
}

enum wake_reason signals_wait(struct list *waiters, u64 deadline)
{
    struct task *task = this_task();
    enum wake_reason reason = WAKE_SIGNAL;

    if (!signals_due() && !task->must_die && !task->process->is_stopped)
        reason = sched_wait(waiters, deadline, true);
    if (reason == WAKE_SIGNAL) {
        task->deadline = deadline;
        cpu_note_chores(this_cpu());
    }
    return reason;
}

void signals_thread_ends(struct task *task)
{
    signal_queue_drop(&task->pending, UINT64_MAX);
    task->blocked = UINT64_MAX;
    signals_pass_on_offers();
}
