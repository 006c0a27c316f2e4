#include "host/report/waits/stories.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "host/trace/fields.h"
#include "host/trace/lifetimes.h"

/* An object this small is the lock itself, wherever in it the futex lies. */
#define LARGEST_PRIMITIVE 56

struct wake_up {
    u32 waker;
    u16 cpu;
    const struct kept_stack *stack;
};

struct telling {
    struct trace *trace;
    story_visitor *visit;
    void *context;
    struct lifetimes *lifetimes;
    struct fields fields;
    struct map stacks, trimmed_stacks;
    struct map wake_ups; /* by the thread that was woken, until its wait ends */
};

/* In a static program, only the names tell. */
static bool is_in_c_library(const struct place *place)
{
    if (place->object->times_run)
        return *place_function(place)->name == '_';
    return !fnmatch("@(libc.|libc-|libpthread|ld-musl)*", place->object->name, FNM_EXTMATCH);
}

/* Which way a call took inside the library would only split one wait into several. */
static const struct kept_stack *trim_stack(struct telling *telling, const struct stack *stack)
{
    const void *key[SAMPLE_MAX_DEPTH];
    size_t first = 0;

    while (first + 1 < stack->depth &&
           stack->places[first + 1]->object == stack->places[0]->object &&
           is_in_c_library(stack->places[first + 1]))
        first++;
    if (first + 1 == stack->depth)
        first = 0; /* there would be nothing left but the thread's entry */

    size_t depth = stack->depth - first, size = depth * sizeof(void *);
    memcpy(key, stack->places + first, size);
    if (first)
        key[0] = place_function(stack->places[first]);

    union map_value *slot =
        map_slot_of_bytes(&telling->trimmed_stacks, (struct bytes){(const u8 *)key, size});
    if (!slot->pointer) {
        struct kept_stack *kept = pool_alloc(&telling->trace->pool, sizeof(*kept) + size);

        kept->depth = depth;
        memcpy(kept->places, stack->places + first, size);
        slot->pointer = kept;
    }
    return slot->pointer;
}

static const struct kept_stack *keep_stack(struct telling *telling, const struct stack *stack)
{
    union map_value *slot = map_slot_of_bytes(
        &telling->stacks, (struct bytes){(const u8 *)stack->places, stack->depth * sizeof(void *)});

    if (!slot->pointer)
        slot->pointer = (void *)trim_stack(telling, stack);
    return slot->pointer;
}

static struct wake_up *wake_up_of(struct telling *telling, u64 thread)
{
    union map_value *slot = map_slot(&telling->wake_ups, thread, 0);

    if (!slot->pointer)
        slot->pointer = pool_alloc(&telling->trace->pool, sizeof(struct wake_up));
    return slot->pointer;
}

/* The path to the lock, without the reserved names of its insides. NULL if it is all of `data`. */
static const char *member_at(struct telling *telling, const struct data_object *data, u64 address)
{
    struct trace *trace = telling->trace;
    const struct field *field =
        fields_find(&telling->fields, data, trace_unknown_place(trace), address);

    if (!field)
        return NULL;

    const char *end = field->name;
    while (*end && !(end[0] == '.' && end[1] == '_' && (end[2] == '_' || isupper((u8)end[2]))))
        end++;

    size_t length = (size_t)(end - field->name);
    return memchr(field->name, '.', length)
               ? pool_string(&trace->pool, (struct bytes){(const u8 *)field->name, length})
               : NULL;
}

static const char *phrase_for_data(struct pool *pool, const struct data_object *data)
{
    if (!data->stack)
        return data->name;

    const struct source_frame *site = data->stack->site->frame;
    return pool_printf(
        pool, "%s from %s%s", data->kind == DATA_HEAP ? "a block" : "a mapping", data->name,
        site->file ? pool_printf(pool, " (%s:%u)", basename(site->file), site->line) : "");
}

static const char *title_of_data(struct telling *telling, const struct data_object *data,
                                 u64 address)
{
    struct pool *pool = &telling->trace->pool;

    if (!data)
        return pool_printf(pool, "%#" PRIx64, address);
    if (!data->stack && (data->kind != DATA_GLOBAL || *data->name == '['))
        return pool_printf(pool, "%#" PRIx64 " in %s", address, data->name);

    const char *whole = phrase_for_data(pool, data), *member = member_at(telling, data, address);
    if (member)
        return pool_printf(pool, "%s in %s", member, whole);
    if (data->size <= LARGEST_PRIMITIVE || address == data->start)
        return whole;
    return pool_printf(pool, "byte %" PRIu64 " of %s", address - data->start, whole);
}

/* The owner's word means something only in glibc's mutex, so it has to name a likely thread. */
static u32 holder_of(const struct trace *trace, const struct wait *wait)
{
    const struct trace_thread *owner = trace_thread(trace, wait->owner);

    if (wait->ending == WAIT_ENDED_BY_THREAD)
        return wait->waker;
    return owner && trace_ns(trace, owner->started) <= wait->start ? owner->id : 0;
}

static void name_futex(struct telling *telling, struct story *story)
{
    u64 address = story->wait.object;

    /* glibc's condition variable has two futexes side by side, and uses them by turns. */
    if (story->reason == reason_condition)
        address = align_down(address, sizeof(u64));
    story->data = lifetimes_find(telling->lifetimes, story->wait.sample, address);
    story->title = title_of_data(telling, story->data, address);
    if (story->reason == reason_lock)
        story->holder = holder_of(telling->trace, &story->wait);
}

static void tell_story(struct telling *telling, const struct wait *wait)
{
    struct wake_up *wake_up = wake_up_of(telling, wait->sample->thread);
    struct story story = {
        .wait = *wait,
        .reason = wait_reason_word(wait),
        .stack = keep_stack(telling, &wait->sample->stack),
        .waker_stack = wait->waker == wake_up->waker ? wake_up->stack : NULL,
        .waker_cpu = wake_up->cpu,
    };

    *wake_up = (struct wake_up){0};
    if (wait->reason == WAIT_FUTEX)
        name_futex(telling, &story);
    telling->visit(telling->context, &story);
}

static void take_sample(void *context, const struct trace_sample *sample)
{
    struct telling *telling = context;
    struct wait wait;

    lifetimes_take(telling->lifetimes, sample);
    if (wait_of_sample(telling->trace, sample, &wait))
        tell_story(telling, &wait);
    else if (telling->trace->events[sample->event].kind == EVENT_WAKE_UP &&
             sample->value_count >= WAKE_UP_VALUE_COUNT)
        *wake_up_of(telling, sample->values[WAKE_UP_VALUE_THREAD]) =
            (struct wake_up){sample->thread, sample->cpu, keep_stack(telling, &sample->stack)};
}

void each_story(struct trace *trace, story_visitor *visit, void *context)
{
    struct telling telling = {.trace = trace,
                              .visit = visit,
                              .context = context,
                              .lifetimes = lifetimes_new(trace),
                              .fields.trace = trace};

    trace_each_sample_by_time(trace, take_sample, &telling);
    lifetimes_free(telling.lifetimes);
    fields_release(&telling.fields);
    free(telling.stacks.entries);
    free(telling.trimmed_stacks.entries);
    free(telling.wake_ups.entries);
}

bool story_passes(struct story *story, struct trace *trace, const struct filter *filter)
{
    struct time_window window = filter_window(filter, trace);

    if (!wait_clip(&story->wait, window.from, window.until))
        return false;

    struct trace_sample whole = wait_part(trace, &story->wait, story->wait.start, story->wait.end);
    return filter_accepts(filter, trace, &whole);
}
