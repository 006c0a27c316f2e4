#include "core/linux/process.h"

#include "core/link/outbox.h"
#include "core/linux/fs/proc.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/sched/job_clock.h"

struct list all_processes JOB_STATE;
size_t process_count JOB_STATE;

struct process *process_by_id(s32 id)
{
    if (!id)
        return this_process();

    /* From the end: most calls are about a child that has just been made. */
    for (struct list_link *link = all_processes.last; link; link = link->previous) {
        struct process *process = container_of(link, struct process, in_all_processes);

        if (process->id <= (u32)id)
            return process->id == (u32)id ? process : NULL;
    }
    return NULL;
}

struct task *process_first_task(const struct process *process)
{
    return list_first(&process->tasks, struct task, in_process);
}

const char *process_name(const struct process *process)
{
    return process_is_zombie(process) ? process->name : process_first_task(process)->thread.name;
}

struct space *process_space(const struct process *process)
{
    return process_is_zombie(process) ? &empty_space : process_first_task(process)->thread.space;
}

u64 process_peak_memory(const struct process *process)
{
    return MAX(process->peak_memory, process_space(process)->peak);
}

struct process *process_create(struct task *first)
{
    bool has_room = process_count < MAX_PROCESSES && heap_has_plenty();
    struct process *process = has_room ? heap_alloc(sizeof(*process)) : NULL;

    if (!process)
        return NULL;
    process->id = first->id;
    process->users = 1;
    process->start_time = job_clock_now();
    list_append(&all_processes, &process->in_all_processes);
    process_count++;
    process_add_task(process, first);
    return process;
}

void process_add_task(struct process *process, struct task *task)
{
    task->process = process;
    task->thread.process_id = process->id;
    task->thread.process_usage = &process->usage;
    list_append(&process->tasks, &task->in_process);
    process->task_count++;
}

void process_set_parent(struct process *process, struct process *parent)
{
    list_remove(&process->in_parent);
    process->parent = parent;
    if (parent)
        list_append(&parent->children, &process->in_parent);
}

void process_reap(struct process *process)
{
    proc_forget(&process->proc_directory);
    process_set_parent(process, NULL);
    list_remove(&process->in_all_processes);
    process_count--;
    process_release(process);
}

void process_release(struct process *process)
{
    if (!--process->users)
        heap_free(process);
}

void process_announce(const struct process *process, struct process_message message)
{
    message.time = clock_now();
    message.process = process->id;
    outbox_describe(&process_layout, &message);
}

SYSCALL(getpid, void)
{
    return this_thread()->process_id;
}

SYSCALL(getppid, void)
{
    return process_parent_id(this_process());
}

SYSCALL(gettid, void)
{
    return this_task()->id;
}
