/* PT in perf.data, as `perf record --per-thread` writes it: a queue of packets for each thread. */
#include "host/export/pt.h"
#include "host/report/pt/filter.h"
#include "host/report/pt/profile.h"
#include "host/trace/pt/packets.h"

#define RECORD_AUXTRACE_INFO 70
#define RECORD_AUXTRACE      71
#define AUXTRACE_INTEL_PT    1
#define PT_PMU_TYPE          8 /* any number that no built-in kind of event has */
#define NO_CPU               UINT32_MAX
#define MOST_TIME_SHIFT      31

/* perf's config has the bits of RTIT_CTL, with bit 0 for "`branch` is stated". */
#define CONFIG_BITS                                                                                \
    (RTIT_CTL_CYC_EN | RTIT_CTL_MTC_EN | RTIT_CTL_TSC_EN | RTIT_CTL_DIS_RETC |                     \
     RTIT_CTL_BRANCH_EN | RTIT_CTL_MTC_FREQ | RTIT_CTL_CYC_THRESH | RTIT_CTL_PSB_FREQ)
#define CONFIG_STATES_BRANCH BIT(0)

struct queue {
    u32 index;
    u64 offset;
    bool is_broken;
};

struct conversion {
    const struct export *export;
    struct perf_writer *writer;
    struct map queues;
};

/* ns = zero + (TSC * multiplier >> shift), where the multiplier has 32 bits. */
static void put_time_conversion(struct buffer *record, const struct trace *trace)
{
    u64 hz = trace->run.tsc_hz ? trace->run.tsc_hz : NS_PER_SECOND, shift = MOST_TIME_SHIFT;

    while (shift && (NS_PER_SECOND << shift) / hz > UINT32_MAX)
        shift--;

    /* Rounded up, so that no instruction seems to come before the mapping of its code. */
    u64 multiplier = MIN((NS_PER_SECOND << shift) / hz + 1, UINT32_MAX);

    perf_put_u64(record, shift);
    perf_put_u64(record, multiplier);
    perf_put_u64(record, -(u64)((unsigned __int128)trace->start_time * multiplier >> shift));
    perf_put_u64(record, true); /* the zero is valid */
}

static void write_description(struct perf_writer *writer)
{
    const struct trace *trace = writer->trace;
    struct buffer *record = &writer->record;
    struct cpuid_leaf crystal =
        trace->cpus[0] ? cpuid_get(&trace->cpus[0]->cpuid, 0x15, 0) : (struct cpuid_leaf){0};

    perf_begin_record(writer, RECORD_AUXTRACE_INFO, 0);
    perf_put_u64(record, AUXTRACE_INTEL_PT);
    perf_put_u64(record, PT_PMU_TYPE);
    put_time_conversion(record, trace);
    perf_put_u64(record, RTIT_CTL_TSC_EN);
    perf_put_u64(record, RTIT_CTL_DIS_RETC);
    perf_put_u64(record, false); /* switch events */
    perf_put_u64(record, false); /* snapshots that may overlap */
    perf_put_u64(record, false); /* per CPU */
    perf_put_u64(record, RTIT_CTL_MTC_EN);
    perf_put_u64(record, RTIT_CTL_MTC_FREQ);
    perf_put_u64(record, crystal.ebx);
    perf_put_u64(record, crystal.eax);
    perf_put_u64(record, RTIT_CTL_CYC_EN);
    perf_put_u64(record, trace->pt_setup.nominal_ratio);
    perf_put_u64(record, 0); /* the length of a filter's text */
    perf_end_record(writer);
}

static struct queue *queue_of(struct conversion *conversion, const struct pt_chunk *chunk)
{
    union map_value *slot = map_slot(&conversion->queues, pt_chunk_owner(chunk), 0);

    if (!slot->pointer) {
        struct queue *queue = pool_alloc(&conversion->export->trace->pool, sizeof(*queue));

        queue->index = (u32)conversion->queues.count - 1;
        slot->pointer = queue;
    }
    return slot->pointer;
}

static bool skip_packet(void *context, size_t offset, const struct pt_packet *packet)
{
    (void)context, (void)offset, (void)packet;
    return true;
}

/* perf takes a queue for one stream, so an OVF packet tells it where ours has a gap. */
static void write_packets(struct perf_writer *writer, struct queue *queue,
                          const struct pt_chunk *chunk)
{
    static const u8 overflow[] = {0x02, 0xf3}, padding[sizeof(u64)] = {0};
    size_t size =
        chunk->gap_after ? pt_each_packet(chunk->bytes, skip_packet, NULL) : chunk->bytes.size;
    size_t mark = queue->is_broken && queue->offset ? sizeof(overflow) : 0;
    size_t padded = align_up(mark + size, sizeof(u64));

    perf_begin_record(writer, RECORD_AUXTRACE, 0);
    perf_put_u64(&writer->record, padded);
    perf_put_u64(&writer->record, queue->offset);
    perf_put_u64(&writer->record, chunk->time);
    perf_put_u32(&writer->record, queue->index);
    perf_put_u32(&writer->record, chunk->thread);
    perf_put_u32(&writer->record, NO_CPU);
    perf_put_u32(&writer->record, 0);
    perf_end_record(writer);
    fwrite(overflow, 1, mark, writer->out);
    fwrite(chunk->bytes.data, 1, size, writer->out);
    fwrite(padding, 1, padded - mark - size, writer->out);
    queue->offset += padded;
}

static void write_chunk(void *context, const struct pt_chunk *chunk)
{
    struct conversion *conversion = context;
    const struct export *export = conversion->export;
    struct queue *queue = queue_of(conversion, chunk);
    bool is_kept =
        chunk->bytes.size && chunk_passes(&export->options->filter, export->trace, chunk);

    queue->is_broken |= chunk->gap_before || chunk->pause_before || chunk->skips_before;
    if (is_kept)
        write_packets(conversion->writer, queue, chunk);
    queue->is_broken = chunk->gap_after || (!is_kept && (chunk->bytes.size || queue->is_broken));
}

void perf_write_pt(const struct export *export, struct perf_writer *writer)
{
    struct conversion conversion = {.export = export, .writer = writer};
    u64 control = export->trace->pt_setup.control;

    if (!pt_is_chosen(export->trace, &export->options->filter))
        return;
    perf_add_event(writer,
                   &(struct perf_event_attr){
                       .type = PT_PMU_TYPE,
                       .config = (control & CONFIG_BITS) | CONFIG_STATES_BRANCH,
                       .sample_period = 1,
                       .exclude_user = !(control & RTIT_CTL_USER),
                       .exclude_kernel = !(control & RTIT_CTL_OS),
                       .exclude_hv = true,
                   },
                   PT_EVENT_NAME "//");
    writer->has_auxtrace = true;
    write_description(writer);
    pt_each_chunk(
        export->trace,
        &(struct chunk_visitor){.visit = write_chunk, .context = &conversion, .heeds_time = true});
    free(conversion.queues.entries);
}
