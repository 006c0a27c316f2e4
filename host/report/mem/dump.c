/* A word that is left out is false, or void in that sample. */
#include <inttypes.h>

#include "host/report/mem/views.h"

struct dumping {
    FILE *out;
    struct trace *trace;
    const struct filter *filter;
};

static void put_flag(FILE *out, const char *name, bool is_set)
{
    if (is_set)
        fprintf(out, " %s", name);
}

static void put_address(FILE *out, const char *name, bool is_valid, u64 address)
{
    if (is_valid)
        fprintf(out, " %s=0x%" PRIx64, name, address);
}

static void put_count(FILE *out, const char *name, u64 count)
{
    if (count)
        fprintf(out, " %s=%" PRIu64, name, count);
}

static void put_op(FILE *out, const struct sampled_op *op)
{
    put_address(out, "ip", op->has_rip, op->rip);
    put_count(out, "tag_to_retire", op->tag_to_retire);
    put_flag(out, "branch", op->is_branch);
    put_flag(out, "return", op->is_return);
    put_flag(out, "taken", op->taken);
    put_flag(out, "mispredicted", op->mispredicted);
    put_address(out, "target", op->branch_target, op->branch_target);
    put_flag(out, "load", op->load);
    put_flag(out, "store", op->store);
    put_flag(out, "prefetch", op->prefetch);
    put_flag(out, "locked", op->locked);
    put_flag(out, "misaligned", op->misaligned);
    put_address(out, "address", op->has_linear, op->linear);
    put_address(out, "physical", op->has_physical, op->physical);
    put_count(out, "width", op->width);
    if (op->source)
        fprintf(out, " source=%s", data_source_names[op->source].key);
    put_flag(out, "remote", op->remote);
    put_flag(out, "modified", op->modified);
    put_count(out, "latency", op->latency);
    put_count(out, "load_to_use", op->load_to_use);
    if (op->tlb)
        fprintf(out, " tlb=%s", tlb_result_names[op->tlb].key);
    put_count(out, "page", op->page_size);
}

static void put_fetch(FILE *out, const struct ibs_fetch *fetch)
{
    put_address(out, "ip", true, fetch->linear);
    put_address(out, "physical", fetch->has_physical, fetch->physical);
    put_flag(out, "completed", fetch->completed);
    put_flag(out, "op_cache_miss", fetch->op_cache_miss);
    put_flag(out, "l1_miss", fetch->cache_miss);
    put_flag(out, "l2_miss", fetch->l2_miss);
    put_flag(out, "l3_miss", fetch->l3_miss);
    put_count(out, "latency", fetch->latency);
    fprintf(out, " tlb=%s", tlb_result_names[fetch->tlb].key);
    put_count(out, "page", fetch->page_size);
}

static void dump_sample(void *context, const struct trace_sample *sample)
{
    const struct dumping *dumping = context;
    struct trace *trace = dumping->trace;
    struct sampled_op op;
    struct ibs_fetch fetch;
    bool is_op = trace_sampled_op(trace, sample, &op);

    if ((!is_op && !trace_ibs_fetch(trace, sample, &fetch)) ||
        !filter_accepts(dumping->filter, trace, sample))
        return;
    fprintf(dumping->out, "%s ns=%" PRIu64 " cpu=%u thread=%u period=%" PRIu64,
            is_op ? "op" : "fetch", trace_ns(trace, sample->time), sample->cpu, sample->thread,
            sample->period);
    if (is_op)
        put_op(dumping->out, &op);
    else
        put_fetch(dumping->out, &fetch);
    for (size_t i = 0; i < sample->value_count; i++)
        fprintf(dumping->out, "%s%" PRIx64, i ? "," : " raw=", sample->values[i]);
    fputc('\n', dumping->out);
}

void mem_dump(FILE *out, struct trace *trace, const struct filter *filter)
{
    trace_each_sample_by_time(trace, dump_sample, &(struct dumping){out, trace, filter});
}
