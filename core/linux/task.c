#include "core/linux/task.h"

#include "core/capture/capture.h"
#include "core/capture/probes/regions.h"
#include "lib/string.h"

struct task *task_by_id(s32 id)
{
    if (!id)
        return this_task();
    list_for_each(struct task, task, &all_threads, thread.in_all_threads) {
        if (task->id == (u32)id)
            return task;
    }
    return NULL;
}

struct task *task_create(void (*start)(void))
{
    struct task *task = task_of(thread_create(sizeof(struct task), start));

    if (task)
        task->id = task->thread.id;
    return task;
}

void task_destroy(struct task *task)
{
    capture_thread_ends(&task->thread);
    thread_destroy(&task->thread);
}

void task_pin(struct content *content)
{
    struct task *task = this_task();

    if (!content)
        return;
    content_hold(content);
    if (task->pin_count == MAX_PINS) {
        content_release(task->pins[0]);
        memmove(task->pins, task->pins + 1, --task->pin_count * sizeof(struct content *));
    }
    task->pins[task->pin_count++] = content;
    cpu_note_chores(this_cpu());
}

void task_unpin_all(struct task *task)
{
    while (task->pin_count)
        content_release(task->pins[--task->pin_count]);
}

void task_change_space(struct space *space)
{
    regions_leave_program();
    sched_change_space(space);
    capture_space_changed();
}

void task_release_space(struct space *space)
{
    if (space == &empty_space || --space->users)
        return;
    capture_space_ends(space);
    space_destroy(space);
}
