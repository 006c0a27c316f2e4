#include "host/trace/residents.h"

#include "host/util/sort.h"

typedef ARRAY(struct resident) resident_list;

static void add_thread(struct residents *residents, const struct trace_thread *thread)
{
    u64 until = thread->exited;

    for (size_t i = thread->stays.count; i--;) {
        const struct stay *stay = &thread->stays.items[i];

        if (stay->sign != SIGN_ARRIVED)
            continue;

        resident_list *list = map_block(&residents->of_space, stay->space->id, 0, sizeof(*list));
        *array_push(list) = (struct resident){thread->id, MAX(stay->since, thread->started), until,
                                              stay->stack_pointer};
        until = stay->since;
    }
}

static int compare_arrivals(const void *first, const void *second)
{
    const struct resident *one = first, *other = second;

    return order_of(one->since, other->since) ?: order_of(one->thread, other->thread);
}

struct residents residents_of(const struct trace *trace)
{
    struct residents residents = {0};

    for (size_t i = 0; i < trace->threads.count; i++)
        add_thread(&residents, &trace->threads.items[i]);
    for (size_t i = 0; i < residents.of_space.capacity; i++) {
        resident_list *list = residents.of_space.entries[i].value.pointer;

        if (list)
            array_sort(list, compare_arrivals);
    }
    return residents;
}

u64 residents_left_at(const struct residents *residents, const struct space *space)
{
    const resident_list *list = map_get(&residents->of_space, space->id, 0).pointer;
    u64 latest = 0;

    for (size_t i = 0; list && i < list->count; i++) {
        if (!list->items[i].until)
            return 0;
        latest = MAX(latest, list->items[i].until);
    }
    return latest;
}

const struct resident *residents_stack_owner(struct residents *residents, const struct space *space,
                                             const struct mapping *stack, u64 time)
{
    const resident_list *list = map_get(&residents->of_space, space->id, 0).pointer;
    u64 passed = map_get(&residents->cursors, space->id, (uintptr_t)stack).number, next = passed;

    for (; list && next < list->count; next++) {
        const struct resident *resident = &list->items[next];

        if (resident->stack_pointer - stack->start <= stack->size &&
            (!resident->until || resident->until >= time))
            break;
    }
    if (next != passed)
        map_slot(&residents->cursors, space->id, (uintptr_t)stack)->number = next;
    return list && next < list->count ? &list->items[next] : NULL;
}

void residents_release(struct residents *residents)
{
    map_release_arrays(&residents->of_space);
    free(residents->cursors.entries);
}
