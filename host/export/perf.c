/* A trace as perf.data. */
#include "host/export/export.h"
#include "host/export/perf_branches.h"
#include "host/export/perf_precise.h"
#include "host/export/perf_process.h"
#include "host/export/pt.h"
#include "host/report/script.h"

#define RECORD_FINISHED_ROUND 68
#define SAMPLES_PER_ROUND     4096 /* perf holds a round's records in memory, to sort them */

struct conversion {
    const struct export *export;
    struct perf_writer writer;
    struct perf_process process;
    u64 event_ids[MAX_EVENTS]; /* 0 for one that is left out */
    u64 sample_count;
};

static struct perf_event_attr attr_of(const struct trace *trace, const struct trace_event *event)
{
    bool is_timer = event->kind == EVENT_TIMER;

    return (struct perf_event_attr){
        .type = is_timer ? PERF_TYPE_SOFTWARE : PERF_TYPE_RAW,
        .config = is_timer ? PERF_COUNT_SW_CPU_CLOCK : event->id,
        .freq = event->frequency != 0,
        .sample_period = event->frequency ? event->frequency : MAX(event->period, 1),
        .sample_type = PERF_SAMPLE_PERIOD |
                       (trace->run.call_graph == CALL_GRAPH_NONE ? 0 : PERF_SAMPLE_CALLCHAIN),
        /* Else perf asks after this machine's kernel, and warns that it is hidden. */
        .exclude_kernel = true,
        .exclude_hv = true,
    };
}

static void add_events(struct conversion *conversion)
{
    struct trace *trace = conversion->export->trace;
    u64 chosen = chosen_events(trace, &conversion->export->options->filter);

    for (size_t i = 0; i < MAX_EVENTS; i++) {
        struct perf_event_attr attr = attr_of(trace, &trace->events[i]);

        if (!(chosen & BIT(i)))
            continue;
        perf_precise_describe(&conversion->writer, &trace->events[i], &attr);
        perf_branches_describe(conversion->export, &trace->events[i], &attr);
        conversion->event_ids[i] =
            perf_add_event(&conversion->writer, &attr, event_word(trace, &trace->events[i]));
    }
    perf_write_pt(conversion->export, &conversion->writer);
    /* perf reads no file that has no event. */
    if (!conversion->writer.events.count)
        perf_add_event(&conversion->writer,
                       &(struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                                 .config = PERF_COUNT_SW_DUMMY,
                                                 .exclude_kernel = true},
                       "dummy");
}

/* perf looks a return address up as it is, so it gets the byte before: that is in the call. */
static void put_call_chain(struct buffer *record, const struct stack *stack)
{
    size_t user_depth = (size_t)stack->depth - stack->kernel_depth;

    perf_put_u64(record, (u64)stack->depth + (stack->kernel_depth != 0) + (user_depth != 0));
    for (size_t i = 0; i < stack->depth; i++) {
        if (i == 0 || i == stack->kernel_depth)
            perf_put_u64(record, i < stack->kernel_depth ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
        perf_put_u64(record, stack_instruction(stack, i));
    }
}

static void write_sample(struct conversion *conversion, const struct trace_sample *sample, u64 id)
{
    struct perf_writer *writer = &conversion->writer;
    struct buffer *record = &writer->record;
    const struct stack *stack = &sample->stack;

    perf_begin_record(writer, PERF_RECORD_SAMPLE,
                      (stack->kernel_depth ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
                          perf_precise_flags(&writer->trace->events[sample->event]));
    perf_put_u64(record, id);
    perf_put_u64(record, stack->depth ? stack->addresses[0] : 0);
    perf_put_u32(record, trace_process_or_thread(writer->trace, sample->thread));
    perf_put_u32(record, sample->thread);
    perf_put_u64(record, perf_time(writer->trace, sample->time));
    perf_precise_put_address(writer, sample);
    perf_put_u64(record, sample->cpu);
    perf_put_u64(record, MAX(sample->period, 1));
    if (writer->events.items[id - 1].attr.sample_type & PERF_SAMPLE_CALLCHAIN)
        put_call_chain(record, stack);
    perf_precise_put_raw(writer, sample);
    perf_branches_put(writer, sample);
    perf_precise_put_rest(writer, sample);
    perf_end_record(writer);
}

static void end_round(struct perf_writer *writer)
{
    perf_begin_record(writer, RECORD_FINISHED_ROUND, 0);
    perf_end_record(writer);
}

static void convert_sample(void *context, const struct trace_sample *sample)
{
    struct conversion *conversion = context;
    const struct export *export = conversion->export;
    u64 id = conversion->event_ids[sample->event];

    if (!id || !filter_accepts(&export->options->filter, export->trace, sample))
        return;
    perf_process_prepare(&conversion->process, sample);
    write_sample(conversion, sample, id);
    if (++conversion->sample_count % SAMPLES_PER_ROUND == 0)
        end_round(&conversion->writer);
}

static void write_losses(struct conversion *conversion)
{
    struct perf_writer *writer = &conversion->writer;
    const struct trace *trace = writer->trace;

    for (size_t i = 0; i < MAX_EVENTS; i++) {
        u64 id = conversion->event_ids[i], lost = event_account(&trace->events[i]).lost;

        if (!id || !lost)
            continue;
        perf_begin_record(writer, PERF_RECORD_LOST_SAMPLES, 0);
        perf_put_u64(&writer->record, lost);
        perf_end_record_from(writer,
                             &(struct perf_origin){trace_first_process(writer->trace)->id, 0,
                                                   perf_time(trace, trace->last_time), id});
    }
}

void export_perf(const struct export *export)
{
    struct conversion conversion = {.export = export,
                                    .writer = perf_writer_open(export->out, export->trace)};

    add_events(&conversion);
    conversion.process = perf_process_open(&conversion.writer, export->path);
    trace_each_sample_by_time(export->trace, convert_sample, &conversion);
    perf_process_close(&conversion.process);
    write_losses(&conversion);
    end_round(&conversion.writer); /* perf takes a file with no record for a broken one */
    perf_writer_close(&conversion.writer);
}
