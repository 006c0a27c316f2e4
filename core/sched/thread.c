#include "core/sched/thread.h"

#include "core/base/clock.h"
#include "core/link/outbox.h"
#include "core/memory/heap.h"
#include "lib/string.h"

struct list all_threads JOB_STATE;
size_t thread_count JOB_STATE;
static u32 threads_ever JOB_STATE;

struct thread *thread_create(size_t size, void (*start)(void))
{
    if (thread_count == MAX_THREADS)
        return NULL;

    u8 *stack = pages_alloc(THREAD_STACK_SIZE, PAGES_FOR_PROGRAM, this_cpu()->node);
    struct thread *thread = stack ? heap_alloc(size) : NULL;

    if (!thread) {
        pages_free(stack, THREAD_STACK_SIZE);
        return NULL;
    }
    thread->id = FIRST_PROCESS_ID + threads_ever++;
    thread->space = &empty_space;
    thread->stack = stack;
    thread->context = context_create(thread_frame(thread), start);
    list_append(&all_threads, &thread->in_all_threads);
    thread_count++;
    return thread;
}

void thread_retire(struct thread *thread)
{
    thread_count -= thread->in_all_threads.list != NULL;
    list_remove(&thread->in_all_threads);
}

void thread_destroy(struct thread *thread)
{
    thread_retire(thread);
    pages_free(thread->stack, THREAD_STACK_SIZE);
    heap_free(thread);
}

void thread_rename(struct thread *thread, const char *name)
{
    memset(thread->name, 0, THREAD_NAME_SIZE);
    memcpy(thread->name, name, MIN(strlen(name), THREAD_NAME_SIZE - 1));
    thread_announce(thread, THREAD_RENAMED);
}

void thread_announce(const struct thread *thread, enum thread_change change)
{
    thread_announce_in(thread, change, thread->space);
}

void thread_announce_in(const struct thread *thread, enum thread_change change,
                        const struct space *space)
{
    outbox_describe(&thread_layout, &(struct thread_message){
                                        .time = clock_now(),
                                        .thread = thread->id,
                                        .change = change,
                                        .stack_pointer = thread->initial_sp,
                                        .name = bytes_of_text(thread->name),
                                        .process = thread->process_id,
                                        .space = space->id,
                                    });
}
