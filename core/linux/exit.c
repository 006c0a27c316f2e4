#include "core/linux/exit.h"

#include "core/base/clock.h"
#include "core/base/outcome.h"
#include "core/linux/fs/proc.h"
#include "core/linux/futex.h"
#include "core/linux/groups.h"
#include "core/linux/ipc/semaphores.h"
#include "core/linux/limits.h"
#include "core/linux/signal/signal.h"
#include "core/linux/signal/timers.h"
#include "core/linux/syscall.h"
#include "core/linux/tty/job_control.h"
#include "core/linux/wait.h"
#include "lib/string.h"

static void doom_others(struct process *process)
{
    for_each_task(task, process) {
        if (task == this_task())
            continue;
        task->must_die = true;
        sched_interrupt(&task->thread);
    }
}

void process_end(const struct exit_message *how)
{
    struct process *process = this_process();
    bool exited = how->cause == CAUSE_EXITED;

    cpu_note_chores(this_cpu());
    if (this_task()->must_die)
        return;
    this_task()->must_die = true;
    process->is_ending = true;
    process->ending = (struct process_news){exited ? CLD_EXITED : CLD_KILLED, (int)how->code};
    if (process->id == FIRST_PROCESS_ID) {
        run_end(how);
        return;
    }
    process_announce(process, (struct process_message){
                                  .change = exited ? PROCESS_EXITED : PROCESS_SIGNALLED,
                                  .code = how->code,
                                  .thread = how->thread,
                                  .fault_address = how->fault_address,
                                  .stack_end = how->stack_end,
                                  .stack = how->stack,
                                  .reason = how->reason,
                              });
    doom_others(process);
}

bool task_outlive_others(void)
{
    struct process *process = this_process();

    if (!this_task()->must_die)
        doom_others(process);
    while (process->task_count > 1 && !task_is_dying(this_task()))
        sched_wait(&process->waiters, TIME_NEVER, true);
    return !task_is_dying(this_task());
}

void task_leave_program(struct task *task)
{
    futex_thread_ends(task);
    task->id_to_clear = task->robust_list = task->rseq_area = 0;
    if (!task->vfork_parent)
        return;
    task->vfork_parent->vfork_child = NULL;
    sched_interrupt(&task->vfork_parent->thread);
    task->vfork_parent = NULL;
}

static struct process *find_heir(const struct process *process)
{
    struct process *heir = process->parent;

    while (heir && !heir->is_subreaper)
        heir = heir->parent;
    return heir;
}

/* Nobody is left who would continue it, so POSIX has it told to hang up. */
static void hang_up_if_stranded(const struct process *member)
{
    u32 group = member->inherited.group;

    if (!member->is_stopped || !group_is_orphaned(group))
        return;

    siginfo_t hang_up = signal_details(SIGHUP, SI_KERNEL),
              resume = signal_details(SIGCONT, SI_KERNEL);
    group_signal(group, &hang_up);
    group_signal(group, &resume);
}

static void hand_over_children(struct process *process)
{
    struct process *heir = find_heir(process);

    list_for_each(struct process, child, &process->children, in_parent) {
        process_set_parent(child, heir);
        child->exit_signal = SIGCHLD;
        if (process_is_zombie(child)) {
            wait_report(child, child->ending);
            continue;
        }
        if (child->parent_death_signal) {
            siginfo_t info = signal_details(child->parent_death_signal, SI_USER);

            signal_process(child, &info);
        }
        if (child->inherited.group != process->inherited.group)
            hang_up_if_stranded(child);
    }
}

static void release_resources(struct process *process)
{
    descriptors_free(&process->descriptors);
    terminal_process_ends(process);
    signal_timers_delete(process, true);
    limits_stop_watching(process);
    semaphores_undo(process);
    node_release(process->directory);
    node_release(process->program);
    process->directory = process->program = NULL;
}

static void leave_zombie(struct process *process, const struct thread *last)
{
    memcpy(process->name, last->name, THREAD_NAME_SIZE);
    signal_queue_drop(&process->pending, UINT64_MAX);
    readiness_end(&process->signal_readiness);
    hand_over_children(process);
    readiness_signal(&process->readiness, POLLIN);
    wait_report(process, process->ending);
}

void task_exit(void)
{
    struct task *task = this_task();
    struct process *process = task->process;
    struct space *space = task->thread.space;

    task_unpin_all(task);
    task_leave_program(task);
    if (process->task_count == 1)
        release_resources(process);
    process->peak_memory = MAX(process->peak_memory, space->peak);
    task_change_space(&empty_space);
    thread_announce_in(&task->thread, THREAD_EXITED, space);
    task_release_space(space);
    signals_thread_ends(task);
    proc_forget(&task->proc_directory);

    sched_leave_process();
    list_remove(&task->in_process);
    if (--process->task_count)
        sched_wake_all(&process->waiters);
    else
        leave_zombie(process, &task->thread);
    sched_exit();
}

SYSCALL(exit_group, int status)
{
    process_end(&(struct exit_message){
        .cause = CAUSE_EXITED,
        .code = (u8)status,
        .thread = this_thread()->id,
    });
    return 0;
}

/* A process whose threads leave one by one has the status of its first. */
SYSCALL(exit, int status)
{
    struct process *process = this_process();

    if (this_task()->id == process->id && !process->is_ending)
        process->ending.status = (u8)status;
    if (process->task_count == 1)
        return sys_exit_group(process->ending.status);
    task_exit();
}

SYSCALL(set_tid_address, u64 address)
{
    this_task()->id_to_clear = address;
    return this_task()->id;
}
