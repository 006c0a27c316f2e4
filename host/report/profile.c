#include "host/report/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "host/report/phrases.h"
#include "host/util/log.h"

/* Most of a stack is the same as the one before it, and most of its places were seen before. */
struct profile_memo {
    struct map labels, groups;
    ARRAY(u32) first_label_of_place; /* an index into `place_labels`, or 0 */
    ARRAY(u32) place_labels;         /* for each place, from its outermost label, ending in 0 */
    u32 last_group;
    size_t last_depth;
    ARRAY(struct memo_frame {
        const struct place *place;
        u32 node;
    })
    last_stack; /* from the root */
};

struct profile_options options_with_programs_as_roots(const struct trace *trace,
                                                      const struct profile_options *options)
{
    struct profile_options rooted = *options;

    if (!rooted.grouping && trace_has_several_programs(trace))
        rooted.grouping = GROUP_BY_PROGRAM;
    return rooted;
}

struct profile *profile_new(struct trace *trace, const struct profile_options *options)
{
    struct profile *profile = xcalloc(1, sizeof(*profile));

    profile->trace = trace;
    profile->options = options;
    profile->grouping = options->grouping;
    /* To perf a pid is a thread, and a lone process would leave nothing to tell apart. */
    if (options->grouping & GROUP_BY_PROCESS && !trace_has_several_processes(trace))
        profile->grouping = (options->grouping ^ GROUP_BY_PROCESS) | GROUP_BY_THREAD;
    profile->tree = tree_new();
    profile->memo = xcalloc(1, sizeof(*profile->memo));
    *array_push(&profile->labels) = (struct label){.name = "all", .detail = ""};
    *array_push(&profile->memo->place_labels) = ROOT_LABEL;
    return profile;
}

void profile_free(struct profile *profile)
{
    struct profile_memo *memo = profile->memo;

    free(memo->labels.entries);
    free(memo->groups.entries);
    free(memo->first_label_of_place.items);
    free(memo->place_labels.items);
    free(memo->last_stack.items);
    free(memo);
    tree_release(&profile->tree);
    free(profile->labels.items);
    free(profile->ranks);
    free(profile->calls.entries);
    free(profile->self_ns.entries);
    free(profile);
}

static u32 new_label(struct profile *profile, const struct label *label)
{
    *array_push(&profile->labels) = *label;
    return (u32)profile->labels.count - 1;
}

u32 profile_label(struct profile *profile, const struct label *label)
{
    u64 flags = (u64)label->is_kernel << 2 | (u64)label->is_inlined << 1 | label->is_group;
    union map_value *slot = map_slot(&profile->memo->labels, (uintptr_t)label->name,
                                     (uintptr_t)label->detail << 3 | flags);

    if (!slot->number)
        slot->number = new_label(profile, label);
    return (u32)slot->number;
}

static u32 label_of_frame(struct profile *profile, const struct place *place, size_t index)
{
    const struct source_frame *frame = &place->frames[index];
    struct pool *pool = &profile->trace->pool;
    struct label label = {
        .name = frame->function->name,
        .detail = place->object->name,
        .is_kernel = place->object->kind == OBJECT_KERNEL,
        .place = place,
    };

    switch (profile->options->key) {
    case KEY_LINE:
        label.name = frame->file ? pool_printf(pool, "%s:%u", basename(frame->file), frame->line)
                                 : pool_printf(pool, "%s:?", place->object->name);
        label.detail = frame->function->name;
        break;
    case KEY_SOURCE_FILE:
        label.name = frame->file ? frame->file : "[unknown]";
        break;
    case KEY_OBJECT:
        label.name = place->object->name;
        label.detail = place->object->path;
        break;
    case KEY_ADDRESS:
        label.name = pool_printf(pool, "%s+0x%" PRIx64, place->object->name, place->address);
        label.detail = frame->function->name;
        return new_label(profile, &label);
    default:
        label.is_inlined = frame->function->inlined;
    }
    return profile_label(profile, &label);
}

static u32 label_place(struct profile *profile, const struct place *place)
{
    const struct profile_options *options = profile->options;
    struct profile_memo *memo = profile->memo;
    bool has_one_label = options->inlining == INLINED_HIDDEN || options->key == KEY_OBJECT ||
                         options->key == KEY_ADDRESS;
    size_t count = options->key == KEY_NONE ? 0 : has_one_label ? 1 : place->depth;
    u32 first = (u32)memo->place_labels.count;

    for (size_t i = 0; i < count; i++) {
        u32 label = label_of_frame(profile, place, place->depth - 1 - i);

        *array_push(&memo->place_labels) = label;
    }
    *array_push(&memo->place_labels) = ROOT_LABEL;
    return first;
}

static const u32 *labels_of_place(struct profile *profile, const struct place *place)
{
    struct profile_memo *memo = profile->memo;

    while (memo->first_label_of_place.count <= place->id)
        (void)array_push(&memo->first_label_of_place);

    u32 *first = &memo->first_label_of_place.items[place->id];
    if (!*first)
        *first = label_place(profile, place);
    return &memo->place_labels.items[*first];
}

/* The finest key gives the number, and the finest that has a name gives the name. */
static const char *name_of_group(const struct profile *profile, const struct trace_sample *sample,
                                 const struct label *label)
{
    struct trace *trace = profile->trace;
    unsigned grouping = profile->grouping;
    const char *name = "";

    if (grouping & (GROUP_BY_THREAD | GROUP_BY_THREAD_NAME))
        name = trace_thread_title(trace, sample->thread, sample->time);
    else if (grouping & GROUP_BY_PROGRAM)
        name = label->program;
    else if (grouping & GROUP_BY_PROCESS)
        name = sample->thread ? trace_process_name(trace, label->process) : label->program;

    if (grouping & (GROUP_BY_THREAD | GROUP_BY_PROCESS))
        name = pool_printf(&trace->pool, "%s/%u", name,
                           grouping & GROUP_BY_THREAD ? sample->thread : label->process);
    if (grouping & GROUP_BY_CPU)
        name = pool_printf(&trace->pool, "%s%sCPU %u", name, *name ? " on " : "", sample->cpu);
    return pool_string(&trace->pool, bytes_of_text(name));
}

static u32 label_group(struct profile *profile, const struct trace_sample *sample)
{
    struct label label = {
        .detail = "",
        .is_group = true,
        .process = trace_process_of(profile->trace, sample->thread),
        .program = trace_program_name(profile->trace, sample->thread, sample->time),
    };

    label.name = name_of_group(profile, sample, &label);
    return profile_label(profile, &label);
}

static u32 group_of(struct profile *profile, const struct trace_sample *sample)
{
    if (!profile->grouping)
        return ROOT_NODE;

    const struct space *space = trace_space_of(profile->trace, sample->thread, sample->time);
    union map_value *slot =
        map_slot(&profile->memo->groups, (u64)sample->cpu << 32 | sample->thread, (uintptr_t)space);
    if (!slot->number)
        slot->number = tree_child(&profile->tree, ROOT_NODE, label_group(profile, sample));
    return (u32)slot->number;
}

static u32 node_of_stack(struct profile *profile, u32 group, const struct place *const *places,
                         size_t depth)
{
    struct profile_memo *memo = profile->memo;
    size_t known = group == memo->last_group ? MIN(memo->last_depth, depth) : 0, level = 0;

    while (memo->last_stack.count < depth)
        (void)array_push(&memo->last_stack);

    struct memo_frame *frames = memo->last_stack.items;
    while (level < known && frames[level].place == places[depth - 1 - level])
        level++;

    u32 node = level ? frames[level - 1].node : group;
    for (; level < depth; level++) {
        const struct place *place = places[depth - 1 - level];

        for (const u32 *label = labels_of_place(profile, place); *label; label++)
            node = tree_child(&profile->tree, node, *label);
        frames[level] = (struct memo_frame){place, node};
    }
    memo->last_group = group;
    memo->last_depth = depth;
    return node;
}

void profile_add(struct profile *profile, const struct trace_sample *sample, u64 count)
{
    profile->stacks.count += count;
    profile->stacks.by_end[sample->stack.end] += count;
    if (!filter_accepts(&profile->options->filter, profile->trace, sample))
        return;

    const struct stack *stack = &sample->stack;
    const struct place *unknown = stack->depth ? NULL : trace_unknown_place(profile->trace);
    struct cost cost = {count, count * MAX(sample->period, 1)};
    u32 node = node_of_stack(profile, group_of(profile, sample), unknown ? &unknown : stack->places,
                             unknown ? 1 : stack->depth);

    cost_add(&profile->tree.nodes.items[node].self, cost);
    if (profile->on_add)
        profile->on_add(profile->on_add_context, sample, node, cost);
}

u32 profile_time_slot(const struct profile *profile, u64 time)
{
    if (!profile->time_slots)
        return 0;

    u64 duration = MAX(run_duration_ns(profile->trace), 1);
    u64 ns = MIN(trace_ns(profile->trace, time), duration - 1);

    return (u32)((unsigned __int128)ns * profile->time_slots / duration);
}

static void add_to_function(struct profile *profile, struct map *sums,
                            const struct trace_sample *sample, u64 count)
{
    if (!count || !sample->stack.depth || profile->options->key != KEY_FUNCTION ||
        !filter_accepts(&profile->options->filter, profile->trace, sample))
        return;

    u32 group = group_of(profile, sample);
    u32 label = *labels_of_place(profile, sample->stack.places[0]);

    map_slot(sums, profile->tree.nodes.items[group].label, label)->number += count;
}

void profile_add_calls(struct profile *profile, const struct trace_sample *sample, u64 count)
{
    add_to_function(profile, &profile->calls, sample, count);
}

void profile_add_time(struct profile *profile, const struct trace_sample *sample, u64 ns)
{
    add_to_function(profile, &profile->self_ns, sample, ns);
}

void profile_require_callers(const struct profile *profile)
{
    if (profile->lacks_callers)
        fail("this view needs the callers of each line, which %s lacks; record with --pt, or see "
             "the cost of each call with `export --format callgrind`",
             profile->trace->path);
}

/* With numbers in their order, so that "CPU 2" comes before "CPU 10". */
static int compare_labels(const void *first, const void *second, void *labels)
{
    const struct label *one = (struct label *)labels + *(const u32 *)first;
    const struct label *other = (struct label *)labels + *(const u32 *)second;
    int order = strverscmp(one->name, other->name);

    order = order ? order : strcmp(one->detail, other->detail);
    return order ? order : one->is_inlined - other->is_inlined;
}

void profile_settle(struct profile *profile)
{
    u32 count = (u32)profile->labels.count, *sorted = xcalloc(count, sizeof(u32));

    for (u32 i = 0; i < count; i++)
        sorted[i] = i;
    qsort_r(sorted, count, sizeof(u32), compare_labels, profile->labels.items);
    profile->ranks = xrealloc(profile->ranks, count, sizeof(u32));
    for (u32 i = 0; i < count; i++)
        profile->ranks[sorted[i]] = i;
    free(sorted);
    tree_settle(&profile->tree, profile->ranks, false);
}

size_t profile_charged_depth(const struct profile *profile, const u32 *labels, size_t depth)
{
    while (profile->options->inlining == INLINED_SHOWN && depth > 1 &&
           profile->labels.items[labels[depth - 1]].is_inlined)
        depth--;
    return depth;
}
