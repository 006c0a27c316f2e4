#include "host/export/perf_precise.h"

#include "lib/pmu/pebs.h"

/* Linux numbers these PMUs as it finds them, and the file says which is which. */
#define TYPE_IBS_FETCH 10
#define TYPE_IBS_OP    11

#define OP_FIELDS                                                                                  \
    (PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR)

#define HIT(level)    (PERF_MEM_S(LVL, level) | PERF_MEM_S(LVL, HIT))
#define NUMBER(level) PERF_MEM_S(LVLNUM, level)

/* Both of perf's ways to name a level: each of its versions reads one or the other. */
static const u64 levels[DATA_SOURCE_COUNT] = {
    [DATA_SOURCE_NONE] = PERF_MEM_S(LVL, NA) | NUMBER(NA),
    [DATA_SOURCE_L1] = HIT(L1) | NUMBER(L1),
    [DATA_SOURCE_PENDING] = HIT(LFB) | NUMBER(LFB),
    [DATA_SOURCE_L2] = HIT(L2) | NUMBER(L2),
    [DATA_SOURCE_L3] = HIT(L3) | NUMBER(L3),
    [DATA_SOURCE_NEAR_CACHE] = HIT(REM_CCE1) | NUMBER(ANY_CACHE),
    [DATA_SOURCE_REMOTE_CACHE] = HIT(REM_CCE2) | NUMBER(ANY_CACHE),
    [DATA_SOURCE_DRAM] = HIT(LOC_RAM) | NUMBER(RAM),
    [DATA_SOURCE_REMOTE_DRAM] = HIT(REM_RAM1) | NUMBER(RAM),
    [DATA_SOURCE_SLOW_MEMORY] = PERF_MEM_S(LVL, HIT) | NUMBER(PMEM),
    [DATA_SOURCE_IO] = HIT(IO),
    [DATA_SOURCE_UNCACHED] = HIT(UNC),
    [DATA_SOURCE_STORE_MISS] = PERF_MEM_S(LVL, L2) | PERF_MEM_S(LVL, MISS) | NUMBER(L2),
    [DATA_SOURCE_UNKNOWN] = PERF_MEM_S(LVL, NA) | NUMBER(NA),
    [DATA_SOURCE_STORE_L1_MISS] = PERF_MEM_S(LVL, L1) | PERF_MEM_S(LVL, MISS) | NUMBER(L1),
    [DATA_SOURCE_MEMORY_CACHE] = PERF_MEM_S(LVL, HIT) | NUMBER(L4),
};

static const u64 tlb_results[TLB_COUNT] = {
    [TLB_UNKNOWN] = PERF_MEM_S(TLB, NA),
    [TLB_L1_HIT] = PERF_MEM_S(TLB, L1) | PERF_MEM_S(TLB, HIT),
    [TLB_L2_HIT] = PERF_MEM_S(TLB, L2) | PERF_MEM_S(TLB, HIT),
    [TLB_MISS] = PERF_MEM_S(TLB, L2) | PERF_MEM_S(TLB, MISS),
    [TLB_HIT] = PERF_MEM_S(TLB, L1) | PERF_MEM_S(TLB, L2) | PERF_MEM_S(TLB, HIT),
};

static u64 data_source(const struct sampled_op *op)
{
    u64 kind = op->load    ? PERF_MEM_S(OP, LOAD)
               : op->store ? PERF_MEM_S(OP, STORE)
                           : PERF_MEM_S(OP, NA);

    return kind | levels[op->source] | tlb_results[op->tlb] |
           (op->remote ? PERF_MEM_S(REMOTE, REMOTE) : 0) |
           (op->modified ? PERF_MEM_S(SNOOP, HITM) : PERF_MEM_S(SNOOP, NA)) |
           (op->locked ? PERF_MEM_S(LOCK, LOCKED) : PERF_MEM_S(LOCK, NA));
}

void perf_precise_describe(struct perf_writer *writer, const struct trace_event *event,
                           struct perf_event_attr *attr)
{
    bool is_op = event->kind == EVENT_IBS_OP;

    attr->precise_ip = event->precision & 3U;
    attr->sample_type |= event_has_accesses(event) ? OP_FIELDS : 0;
    attr->mmap_data = event_has_accesses(event);
    if (!is_op && event->kind != EVENT_IBS_FETCH)
        return;
    attr->type = is_op ? TYPE_IBS_OP : TYPE_IBS_FETCH;
    attr->config = 0;
    attr->sample_type |= PERF_SAMPLE_RAW;
    *array_push(&writer->pmus) =
        (struct perf_pmu){attr->type, is_op ? "ibs_op" : "ibs_fetch",
                          trace_ibs_caps(writer->trace, 0).zen4 ? "zen4_ibs_extensions" : NULL};
}

static struct sampled_op op_of(const struct trace *trace, const struct trace_sample *sample)
{
    struct sampled_op op = {0};

    trace_sampled_op(trace, sample, &op);
    return op;
}

u16 perf_precise_flags(const struct trace_event *event)
{
    return event->precision >= PRECISION_EXACT ? PERF_RECORD_MISC_EXACT_IP : 0;
}

void perf_precise_put_address(struct perf_writer *writer, const struct trace_sample *sample)
{
    if (event_has_accesses(&writer->trace->events[sample->event]))
        perf_put_u64(&writer->record, op_of(writer->trace, sample).linear);
}

/* perf reads registers that the processor may lack, so zeros stand in for them. */
static void put_raw(struct perf_writer *writer, const struct trace_sample *sample,
                    size_t least_count)
{
    struct buffer *record = &writer->record;
    size_t count = MAX(sample->value_count, least_count);

    perf_put_u32(record, (u32)(sizeof(u32) + count * sizeof(u64)));
    perf_put_u32(record, trace_ibs_caps(writer->trace, sample->cpu).flags);
    for (size_t i = 0; i < count; i++)
        perf_put_u64(record, i < sample->value_count ? sample->values[i] : 0);
}

void perf_precise_put_raw(struct perf_writer *writer, const struct trace_sample *sample)
{
    const struct trace_event *event = &writer->trace->events[sample->event];

    if (event->kind == EVENT_IBS_FETCH)
        put_raw(writer, sample, IBS_FETCH_BASIC_COUNT + 1);
    if (event->kind == EVENT_IBS_OP)
        put_raw(writer, sample, IBS_OP_BASIC_COUNT + 1);
}

void perf_precise_put_rest(struct perf_writer *writer, const struct trace_sample *sample)
{
    struct buffer *record = &writer->record;

    if (!event_has_accesses(&writer->trace->events[sample->event]))
        return;

    struct sampled_op op = op_of(writer->trace, sample);
    perf_put_u64(record, MAX(op.latency, op.load_to_use));
    perf_put_u64(record, data_source(&op));
    perf_put_u64(record, op.physical);
}
