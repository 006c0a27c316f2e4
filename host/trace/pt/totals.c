#include "host/trace/pt/totals.h"

#include "host/trace/pt/chunks.h"
#include "host/trace/pt/packets.h"

static void add_chunk(void *context, const struct pt_chunk *chunk)
{
    struct pt_totals *totals = context;
    u64 overflows = pt_count_overflows(chunk->bytes);

    totals->bytes += chunk->lost_bytes + chunk->bytes.size;
    totals->snapshots = MAX(totals->snapshots, chunk->snapshot);
    totals->overflows += overflows;
    totals->gaps += overflows + chunk->gap_before + chunk->gap_after;
}

struct pt_totals pt_totals_of(struct trace *trace)
{
    struct pt_totals totals = {0};

    if (trace->frames_of_type[pt_data_layout.type])
        pt_each_chunk(trace, &(struct chunk_visitor){.visit = add_chunk, .context = &totals});
    return totals;
}
