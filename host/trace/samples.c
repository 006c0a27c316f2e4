#include "host/trace/samples.h"

#include <string.h>

#include "host/trace/precise.h"
#include "host/util/heap.h"

typedef void raw_visitor(void *context, const struct sample *sample);

struct decoding {
    struct sample_decoder decoder;
    raw_visitor *visit;
    void *context;
};

/* A sample that waits for earlier ones, with its frames, values and branches after it. */
struct held_sample {
    struct sample sample;
    u64 arrival;
    u64 numbers[];
};

struct pass {
    struct trace *trace;
    sample_visitor *visit;
    void *context;
    pointer_heap heap; /* of held samples */
    u64 arrivals, latest;
};

void trace_visit_sample(struct trace *trace, const struct sample *sample, sample_visitor *visit,
                        void *context)
{
    struct stack_storage storage;
    struct trace_sample named = {
        .time = sample->time,
        .period = sample->period,
        .thread = sample->thread,
        .cpu = sample->cpu,
        .event = sample->event,
        .value_count = sample->value_count,
        .values = sample->values,
        .branch_count = sample->branch_count,
        .branches = sample->branches,
        .stack = trace_stack(trace, sample, &storage),
    };

    precise_fit_stack(trace, &named, &storage);
    trace_finish_stack(trace, named.thread, named.time, &named.stack, &storage);
    visit(context, &named);
}

static void decode_frame(void *context, const struct frame *frame)
{
    struct decoding *decoding = context;
    const struct sample *sample;

    if (frame->type != MSG_SAMPLES || frame->from_host ||
        !sample_decoder_begin(&decoding->decoder, frame->payload))
        return;
    while ((sample = sample_decode(&decoding->decoder))) {
        if (sample->event < MAX_EVENTS)
            decoding->visit(decoding->context, sample);
    }
}

static void each_raw_sample(struct pass *pass, raw_visitor *visit)
{
    if (!pass->trace->frames_of_type[MSG_SAMPLES])
        return;

    struct decoding *decoding = xcalloc(1, sizeof(*decoding));
    decoding->visit = visit;
    decoding->context = pass;
    trace_each_frame(pass->trace, decode_frame, decoding);
    free(decoding);
}

static void hand_over(void *context, const struct sample *sample)
{
    const struct pass *pass = context;

    trace_visit_sample(pass->trace, sample, pass->visit, pass->context);
}

void trace_each_sample(struct trace *trace, sample_visitor *visit, void *context)
{
    struct pass pass = {.trace = trace, .visit = visit, .context = context};

    each_raw_sample(&pass, hand_over);
}

static bool precedes(const void *earlier, const void *later)
{
    const struct held_sample *one = earlier, *other = later;

    return one->sample.time != other->sample.time ? one->sample.time < other->sample.time
                                                  : one->arrival < other->arrival;
}

static void hold(struct pass *pass, const struct sample *sample)
{
    size_t count = (size_t)sample->depth + sample->value_count;
    size_t branch_bytes = sample->branch_count * sizeof(struct branch);
    struct held_sample *held = xcalloc(1, sizeof(*held) + count * sizeof(u64) + branch_bytes);

    held->sample = *sample;
    held->arrival = pass->arrivals++;
    held->sample.frames = memcpy(held->numbers, sample->frames, sample->depth * sizeof(u64));
    held->sample.values =
        memcpy(held->numbers + sample->depth, sample->values, sample->value_count * sizeof(u64));
    held->sample.branches = memcpy(held->numbers + count, sample->branches, branch_bytes);

    heap_add(&pass->heap, held, precedes);
}

static void release_earliest(struct pass *pass)
{
    struct held_sample *earliest = heap_take(&pass->heap, precedes);

    hand_over(pass, &earliest->sample);
    free(earliest);
}

static u64 earliest_time(const struct pass *pass)
{
    return ((const struct held_sample *)pass->heap.items[0])->sample.time;
}

/* The first pass measured how late any sample is, so older ones than that are safe to release. */
static void reorder(void *context, const struct sample *sample)
{
    struct pass *pass = context;

    hold(pass, sample);
    pass->latest = MAX(pass->latest, sample->time);
    while (pass->heap.count && pass->latest - earliest_time(pass) >= pass->trace->sample_disorder)
        release_earliest(pass);
}

void trace_each_sample_by_time(struct trace *trace, sample_visitor *visit, void *context)
{
    struct pass pass = {.trace = trace, .visit = visit, .context = context};

    each_raw_sample(&pass, trace->sample_disorder ? reorder : hand_over);
    while (pass.heap.count)
        release_earliest(&pass);
    free(pass.heap.items);
}
