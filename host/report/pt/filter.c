#include "host/report/pt/filter.h"

#include "host/trace/pt/packets.h"
#include "host/util/log.h"

bool chunk_passes(const struct filter *filter, struct trace *trace, const struct pt_chunk *chunk)
{
    u64 time = chunk->time;

    if (filter->files.count || filter->functions.count)
        fail("raw PT cannot be chosen by file or function; record with --filter, or leave it out "
             "with --event");
    pt_first_psb_time(chunk->bytes, &time);
    return filter_accepts(filter, trace,
                          &(struct trace_sample){.time = pt_full_time(chunk, time),
                                                 .thread = chunk->thread,
                                                 .cpu = chunk->cpu});
}

bool replay_passes(const struct filter *filter, struct replay *replay, u64 address)
{
    const struct replayed_thread *thread = replay->thread;

    if (!filter_is_set(filter))
        return true;

    const struct place *place = site_place(replay->sites, site_at(replay->sites, address));
    return filter_accepts(filter, replay->sites->trace,
                          &(struct trace_sample){.time = thread->time,
                                                 .thread = thread->id,
                                                 .cpu = thread->cpu,
                                                 .stack = {.depth = 1, .places = &place}});
}
