/* Feeds a profile from the path's counts, asking for no more of them than it will show. */
#include "host/report/pt/profile.h"

#include "host/report/phrases.h"
#include "host/report/pt/figures.h"
#include "host/report/pt/filter.h"
#include "host/trace/counts/kept.h"
#include "host/trace/pt/index.h"
#include "host/util/log.h"

struct feeding {
    struct profile *profile;
    const struct path_counts *counts;
    bool by_address;             /* else one place stands for a whole function */
    const struct place **places; /* by spot, once looked up */
};

static const struct place *place_without_inlining(struct trace *trace, const struct place *place)
{
    struct place *plain = pool_alloc(&trace->pool, sizeof(*plain) + sizeof(*plain->frames));

    *plain = *place;
    plain->depth = 1;
    plain->frames[0] = place->frames[place->depth - 1];
    return plain;
}

static const struct place *place_of(const struct feeding *feeding, u32 spot)
{
    if (!feeding->places[spot]) {
        const struct place *place = spot_place(feeding->counts->spots.items[spot]);

        feeding->places[spot] = feeding->by_address || place->depth == 1
                                    ? place
                                    : place_without_inlining(feeding->profile->trace, place);
    }
    return feeding->places[spot];
}

static void add_stack(const struct feeding *feeding, const struct context_count *count)
{
    const struct context *contexts = feeding->counts->contexts.items;
    const struct place *places[SAMPLE_MAX_DEPTH];
    struct profile *profile = feeding->profile;
    struct trace_sample sample = strand_sample(feeding->counts, count->strand, places, 0);
    struct stack *stack = &sample.stack;
    u32 context = count->context;

    for (; context != ROOT_CONTEXT && stack->depth < SAMPLE_MAX_DEPTH;
         context = contexts[context].parent) {
        const struct place *place = place_of(feeding, contexts[context].spot);

        if (place->object->kind == OBJECT_KERNEL)
            stack->kernel_depth++;
        places[stack->depth++] = place;
    }
    if (context != ROOT_CONTEXT)
        stack->end = STACK_CUT;
    else if (feeding->counts->strands.items[count->strand].is_whole)
        stack->end = STACK_WHOLE;
    if (count->instructions)
        profile_add(profile, &sample, count->instructions);
    profile_add_calls(profile, &sample, count->calls);
    profile_add_time(profile, &sample, trace_ticks_to_ns(profile->trace, count->ticks));
}

static void add_instructions(const struct feeding *feeding, const struct block_count *count)
{
    const struct place *place;
    struct trace_sample sample = strand_sample(feeding->counts, count->strand, &place, 1);

    for (struct block_walk at = block_start(feeding->counts, count->block); at.left && count->runs;
         block_step(&at)) {
        place = spot_place(at.spot);
        sample.stack.kernel_depth = place->object->kind == OBJECT_KERNEL;
        profile_add(feeding->profile, &sample, count->runs);
    }
}

static bool is_object_name(const struct trace *trace, const char *name)
{
    for (size_t i = 0; i < trace->spaces.mappings.count; i++) {
        const struct object *object = trace->spaces.mappings.items[i]->object;

        if (!strcmp(name, object->name) || !strcmp(name, object->path))
            return true;
    }
    return false;
}

/* A function lies in one object, but its code may come from several source files. */
static bool needs_addresses(const struct trace *trace, const struct profile_options *options)
{
    for (size_t i = 0; i < options->filter.files.count; i++) {
        if (!is_object_name(trace, options->filter.files.items[i]))
            return true;
    }
    return options->key == KEY_LINE || options->key == KEY_SOURCE_FILE ||
           options->key == KEY_ADDRESS;
}

const struct path_counts *pt_counts_for(struct trace *trace, const struct filter *filter,
                                        struct counts_shape shape, bool is_quiet)
{
    struct time_window window = filter_window(filter, trace);

    if (filter->from.given || filter->until.given)
        pt_refuse_counts(trace);
    shape.from = window.from;
    shape.until = window.until;
    shape.duration = run_duration_ns(trace);

    const struct path_counts *counts = trace_counts_in_shape(trace, &shape);
    if (!is_quiet)
        pt_warn_of_breaks(trace, &counts->breaks);
    return counts;
}

static void say_callers_are_lacking(void)
{
    static bool has_said; /* `diff` reads two traces */

    if (!has_said)
        log_note("--exact keeps stacks of functions, so lines and addresses have no callers");
    has_said = true;
}

static void feed(const struct source *source, struct profile *profile)
{
    const struct profile_options *options = profile->options;
    struct trace *trace = profile->trace;
    struct counts_shape shape = {
        .by_address = needs_addresses(trace, options),
        .has_ticks = pt_can_time_calls(trace) && options->key == KEY_FUNCTION,
        .slots = profile->time_slots,
    };
    const struct path_counts *counts = pt_counts_for(trace, &options->filter, shape, false);
    struct feeding feeding = {profile, counts, shape.by_address,
                              xcalloc(counts->spots.count, sizeof(const struct place *))};

    (void)source;
    profile->gaps = pt_break_count(&counts->breaks);
    profile->lacks_callers = shape.by_address && trace_has_counts(trace);
    profile->skips_some = pt_skips_some(trace);
    profile->joins_midway = pt_joins_midway(trace);
    profile->is_folded = counts->is_folded && !profile->lacks_callers;
    if (profile->lacks_callers) {
        say_callers_are_lacking();
        for (size_t i = 0; i < counts->by_block.count; i++)
            add_instructions(&feeding, &counts->by_block.items[i]);
    } else {
        for (size_t i = 0; i < counts->by_context.count; i++)
            add_stack(&feeding, &counts->by_context.items[i]);
    }
    free(feeding.places);
}

static const char *title_of(struct trace *trace)
{
    if (!trace_has_counts(trace))
        return "the executed path, from Intel PT";
    if (!trace_counts_are_exact(trace))
        return "the counts of --exact, which are too low: part of the path was lost";
    return trace->pt_setup.control & RTIT_CTL_ADDR_CFGS
               ? "exact counts within --filter, from Intel PT"
               : "exact counts, from Intel PT";
}

void pt_list_sources(struct trace *trace, source_list *sources)
{
    if (trace_has_counts(trace) || (trace_has_pt(trace) && pt_has_branches(trace)))
        *array_push(sources) = (struct source){.name = PT_EVENT_NAME,
                                               .title = title_of(trace),
                                               .unit = "instructions",
                                               .feed = feed,
                                               .gather = pt_gather_figures};
}

bool source_is_pt(const struct source *source)
{
    return source->feed == feed;
}

bool pt_is_chosen(const struct trace *trace, const struct filter *filter)
{
    bool is_named = !filter->events.count;

    for (size_t i = 0; i < filter->events.count; i++)
        is_named |= event_name_matches(PT_EVENT_NAME, filter->events.items[i]);
    return is_named && trace_has_pt(trace);
}

void pt_refuse_counts_alone(struct trace *trace, const struct filter *filter)
{
    if (trace_has_counts(trace) && !chosen_events(trace, filter))
        pt_refuse_counts(trace);
}
