#include "host/report/branches/counts.h"

#include "host/report/pt/filter.h"
#include "host/report/pt/profile.h"
#include "host/trace/branches.h"
#include "host/util/log.h"

struct gathering {
    struct branch_counts counts;
    u64 events;
};

static void add_edge(struct branch_counts *counts, const struct named_branch *branch)
{
    union map_value *slot = map_slot(&counts->edge_indexes, branch->from->id, branch->to->id);

    if (!slot->number) {
        *array_push(&counts->edges) = (struct edge){.from = branch->from, .to = branch->to};
        slot->number = counts->edges.count;
    }
    counts->edges.items[slot->number - 1].count++;
    counts->edges.items[slot->number - 1].mispredicted += branch->raw.mispredicted;
    counts->total++;
    counts->mispredicted += branch->raw.mispredicted;
}

/* A signal, or a return from the kernel to elsewhere, can come between two records. */
static void add_block(struct branch_counts *counts, const struct place *first,
                      const struct place *last, u16 cycles)
{
    if (!first || place_function(first) != place_function(last) || first->address > last->address)
        return;

    union map_value *slot = map_slot(&counts->block_indexes, first->id, last->id);
    if (!slot->number) {
        *array_push(&counts->blocks) = (struct branch_block){.first = first, .last = last};
        slot->number = counts->blocks.count;
    }

    struct branch_block *block = &counts->blocks.items[slot->number - 1];
    block->count++;
    block->timed += cycles != 0;
    block->cycles += cycles;
    counts->cycles += cycles;
}

static bool accepts_source(const struct branch_counts *counts, const struct trace_sample *sample,
                           const struct place *from)
{
    struct trace_sample there = *sample;

    there.stack = (struct stack){.depth = 1, .places = &from};
    return filter_accepts(counts->filter, counts->trace, &there);
}

/* Records of ring 3 stand still in the kernel, so a long syscall would show the same many times. */
static bool has_stale_records(const struct trace *trace, const struct trace_sample *sample)
{
    return sample->stack.kernel_depth && !(trace->branch_setup.filter & BRANCHES_IN_KERNEL);
}

static void add_sample(void *context, const struct trace_sample *sample)
{
    struct gathering *gathering = context;
    struct branch_counts *counts = &gathering->counts;
    bool has_every_kind = !(~counts->trace->branch_setup.filter & BRANCHES_NEAR);
    const struct place *landed_at = NULL;
    u64 total_before = counts->total;

    if (!(gathering->events & BIT(sample->event)) || has_stale_records(counts->trace, sample))
        return;
    for (size_t age = sample->branch_count; age--;) {
        struct named_branch branch = trace_branch(counts->trace, sample, age);

        if (!branch.from || !branch.to) {
            counts->unnamed++;
        } else if (accepts_source(counts, sample, branch.from)) {
            add_edge(counts, &branch);
            add_block(counts, has_every_kind ? landed_at : NULL, branch.from, branch.raw.cycles);
        }
        landed_at = branch.to;
    }
    counts->samples += counts->total != total_before;
}

struct branch_counts branch_counts_of_samples(struct trace *trace, const struct filter *filter,
                                              u64 events)
{
    struct gathering gathering = {{.trace = trace, .filter = filter}, events};

    trace_each_sample(trace, add_sample, &gathering);
    return gathering.counts;
}

static const struct place *place_in_replay(struct replay *replay, u64 address)
{
    return site_place(replay->sites, site_at(replay->sites, address));
}

/* A thread's tag is where its block began. That lasts through the kernel, as in the records. */
static void add_traced_branch(struct replay *replay, enum step_kind kind, u64 from, u64 to)
{
    struct branch_counts *counts = replay->context;
    struct replayed_thread *thread = replay->thread;
    bool is_near = kind >= STEP_CONDITIONAL && kind <= STEP_RETURN;

    if (to >= KERNEL_HALF_START)
        return;
    if (!is_near) {
        thread->tag = thread->tag ?: to;
        return;
    }
    if (from && to && replay_passes(counts->filter, replay, from)) {
        struct named_branch branch = {.from = place_in_replay(replay, from),
                                      .to = place_in_replay(replay, to)};

        add_edge(counts, &branch);
        add_block(counts, thread->tag ? place_in_replay(replay, thread->tag) : NULL, branch.from,
                  0);
    }
    thread->tag = to;
}

static void forget_block(struct replay *replay, const char *why)
{
    (void)why;
    replay->thread->tag = 0;
}

struct branch_counts branch_counts_of(struct trace *trace, const struct filter *filter)
{
    static const struct replay_visitor visitor = {
        .branch = add_traced_branch, .gap = forget_block, .wants_every_branch = true};
    struct branch_counts counts = {.trace = trace, .filter = filter, .is_exact = true};
    u64 events = chosen_events(trace, filter);

    if (trace_has_branches(trace) && events)
        return branch_counts_of_samples(trace, filter, events);
    pt_refuse_counts(trace);
    if (!pt_is_chosen(trace, filter) || !pt_has_branches(trace))
        fail("%s holds no branches; record the program again with -b or --pt", trace->path);
    counts.gaps = pt_replay(trace, &visitor, &counts);
    return counts;
}

void branch_counts_release(struct branch_counts *counts)
{
    free(counts->edges.items);
    free(counts->blocks.items);
    free(counts->edge_indexes.entries);
    free(counts->block_indexes.entries);
}
