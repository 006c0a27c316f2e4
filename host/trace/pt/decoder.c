#include "host/trace/pt/decoder.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "host/trace/pt/flow.h"
#include "host/util/log.h"

/* Each decodes the code for itself, and a few outrun any visitor. */
#define MAX_WORKERS    8
#define TASKS_A_WORKER 4

struct task {
    struct flow_request request;
    struct buffer bytes;
    struct flow_result result;
    bool is_done;
};

/* A ring of tasks, which are numbered as they come: delivered <= taken <= submitted. */
struct decoding {
    struct trace *trace;
    struct code_library *library;
    const struct flow_visitor *visitor;
    struct task tasks[MAX_WORKERS * TASKS_A_WORKER];
    size_t task_count, delivered;
    u64 jit_count; /* the trace's, at the last task */

    pthread_mutex_t lock;
    pthread_cond_t has_work, has_result;
    size_t taken, submitted;
    bool is_over;
};

struct worker {
    pthread_t thread;
    struct decoding *decoding;
    struct flow_memory memory;
};

static void *work(void *context)
{
    struct worker *worker = context;
    struct decoding *decoding = worker->decoding;

    pthread_mutex_lock(&decoding->lock);
    while (!decoding->is_over) {
        if (decoding->taken == decoding->submitted) {
            pthread_cond_wait(&decoding->has_work, &decoding->lock);
            continue;
        }

        struct task *task = &decoding->tasks[decoding->taken++ % decoding->task_count];

        pthread_mutex_unlock(&decoding->lock);
        flow_decode(&task->request, &worker->memory, &task->result);
        pthread_mutex_lock(&decoding->lock);
        task->is_done = true;
        pthread_cond_signal(&decoding->has_result);
    }
    pthread_mutex_unlock(&decoding->lock);
    return NULL;
}

static void deliver_tallies(const struct flow_visitor *visitor, const tally_list *tallies)
{
    for (size_t i = 0; i < tallies->count; i++)
        visitor->tally(visitor->context, &tallies->items[i]);
}

static void deliver_oldest(struct decoding *decoding)
{
    struct task *task = &decoding->tasks[decoding->delivered++ % decoding->task_count];

    pthread_mutex_lock(&decoding->lock);
    while (!task->is_done)
        pthread_cond_wait(&decoding->has_result, &decoding->lock);
    pthread_mutex_unlock(&decoding->lock);
    decoding->visitor->visit(decoding->visitor->context, &task->request, &task->result.steps);
    deliver_tallies(decoding->visitor, &task->result.tallies);
}

static void deliver_all(struct decoding *decoding)
{
    while (decoding->delivered < decoding->submitted)
        deliver_oldest(decoding);
}

static void catch_up(void *context)
{
    struct decoding *decoding = context;

    deliver_all(decoding);
    if (decoding->visitor->before_waiting)
        decoding->visitor->before_waiting(decoding->visitor->context);
}

static void submit(void *context, const struct pt_chunk *chunk)
{
    struct decoding *decoding = context;
    const struct trace *trace = decoding->trace;
    struct task *task = &decoding->tasks[decoding->submitted % decoding->task_count];

    if (!pt_has_branches(trace))
        fail("%s was recorded with branch=0, so it has no instructions; read its packets with "
             "`baretrace script --itrace=p`",
             trace->path);
    if (decoding->submitted - decoding->delivered == decoding->task_count)
        deliver_oldest(decoding);
    if (decoding->jit_count != trace->jit.count)
        deliver_all(decoding);
    decoding->jit_count = trace->jit.count;
    task->is_done = false;
    task->bytes.size = 0;
    buffer_append(&task->bytes, chunk->bytes.data, chunk->bytes.size + chunk->overlap);
    task->request = flow_request_for(trace, decoding->library, chunk);
    task->request.merges = decoding->visitor->merges;
    task->request.tallies = decoding->visitor->tally;
    task->request.chunk.bytes.data = task->bytes.data;

    pthread_mutex_lock(&decoding->lock);
    decoding->submitted++;
    pthread_cond_signal(&decoding->has_work);
    pthread_mutex_unlock(&decoding->lock);
}

static size_t usable_cores(void)
{
    cpu_set_t cores;

    return sched_getaffinity(0, sizeof(cores), &cores) ? 1 : (size_t)CPU_COUNT(&cores);
}

static void start_worker(struct worker *worker, struct decoding *decoding)
{
    *worker = (struct worker){.decoding = decoding, .memory.blocks = blocks_new()};

    int error = pthread_create(&worker->thread, NULL, work, worker);
    if (error)
        fail("cannot start a thread to decode PT: %s", strerror(error));
}

static void end_worker(struct worker *worker, const struct flow_visitor *visitor)
{
    tally_list tallies = {0};

    pthread_join(worker->thread, NULL);
    blocks_end_epoch(worker->memory.blocks, visitor->tally ? &tallies : NULL);
    deliver_tallies(visitor, &tallies);
    free(tallies.items);
    flow_memory_release(&worker->memory);
}

void pt_decode(struct trace *trace, struct code_library *library,
               const struct flow_visitor *visitor)
{
    size_t cores = usable_cores(), worker_count = MIN(cores, MAX_WORKERS);
    struct worker workers[MAX_WORKERS];
    struct decoding *decoding = xcalloc(1, sizeof(*decoding));

    decoding->trace = trace;
    decoding->library = library;
    decoding->visitor = visitor;
    decoding->task_count = MAX(worker_count, 1) * TASKS_A_WORKER;
    pthread_mutex_init(&decoding->lock, NULL);
    pthread_cond_init(&decoding->has_work, NULL);
    pthread_cond_init(&decoding->has_result, NULL);
    for (size_t i = 0; i < worker_count; i++)
        start_worker(&workers[i], decoding);

    pt_each_chunk(trace, &(struct chunk_visitor){submit, catch_up, decoding, .heeds_time = true});
    deliver_all(decoding);

    pthread_mutex_lock(&decoding->lock);
    decoding->is_over = true;
    pthread_cond_broadcast(&decoding->has_work);
    pthread_mutex_unlock(&decoding->lock);
    for (size_t i = 0; i < worker_count; i++)
        end_worker(&workers[i], visitor);
    for (size_t i = 0; i < decoding->task_count; i++) {
        free(decoding->tasks[i].bytes.data);
        flow_result_release(&decoding->tasks[i].result);
    }
    free(decoding);
}
