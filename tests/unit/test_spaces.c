/* Address spaces and their heaps, which share what a fork copies, against models that copy it. */
#include "tests/unit/unit.h"

#include <string.h>

#include "host/trace/heap_blocks.h"
#include "host/trace/trace.h"

#define ADDRESSES  48
#define MOST_FORKS 40
#define STEPS      400

struct step {
    u64 space, original;
    struct mapping mapping; /* of no size for a fork */
};

/* For each time, space and address: the time of the mapping there, or 0. */
static u16 model[STEPS + 1][MOST_FORKS][ADDRESSES];

static size_t make_history(u64 *seed, struct step *steps)
{
    size_t count = 1;

    memset(model, 0, sizeof(model));
    for (u16 time = 1; time <= STEPS; time++) {
        u64 space = count - 1 - random_under(seed, MIN(count, 4));
        u64 start = random_under(seed, ADDRESSES), size = 1 + random_under(seed, 6);
        enum mapping_kind kind = (enum mapping_kind)random_under(seed, 3);

        memcpy(model[time], model[time - 1], sizeof(model[time]));
        if (count < MOST_FORKS && !random_under(seed, 3)) {
            memcpy(model[time][count], model[time][space], sizeof(model[time][space]));
            steps[time - 1] = (struct step){count++, space, {.time = time}};
            continue;
        }
        for (u64 address = start; address < MIN(start + size, ADDRESSES); address++)
            model[time][space][address] = kind == MAPPING_NONE ? 0 : time;
        steps[time - 1] =
            (struct step){space, 0, {.time = time, .start = start, .size = size, .kind = kind}};
    }
    return count;
}

static void tell_shuffled(u64 *seed, struct spaces *spaces, struct step *steps)
{
    for (size_t left = STEPS; left; left--) {
        struct step *step = &steps[random_under(seed, left)];

        step->mapping.space = spaces_get(spaces, step->space);
        if (step->mapping.size)
            spaces_map(spaces, &step->mapping);
        else
            assert_true(spaces_copy(spaces, step->space, step->original, step->mapping.time));
        *step = steps[left - 1];
    }
}

static void test_spaces_told_in_any_order_agree_with_plain_copies(void **state)
{
    (void)state;
    for (u64 round = 0, seed = 1; round < 10; round++) {
        struct step steps[STEPS];
        struct spaces spaces = {0};
        size_t count = make_history(&seed, steps);

        tell_shuffled(&seed, &spaces, steps);
        for (int query = 0; query < 5000; query++) {
            const struct space *space = spaces_get(&spaces, random_under(&seed, count));
            u64 time = space->born + random_under(&seed, STEPS + 1 - space->born);
            u64 address = random_under(&seed, ADDRESSES);
            const struct mapping *found = space_find(space, address, time, NULL);

            assert_int_equal(found ? found->time : 0, model[time][space->id][address]);
            assert_int_equal(space->root->id, 0);
        }
        spaces_release(&spaces);
    }
}

static void test_no_space_descends_from_itself(void **state)
{
    struct spaces spaces = {0};

    (void)state;
    assert_true(spaces_copy(&spaces, 2, 1, 5));
    assert_false(spaces_copy(&spaces, 1, 2, 5));
    assert_false(spaces_copy(&spaces, 1, 1, 5));
    assert_false(spaces_copy(&spaces, 2, 0, 5));
    spaces_release(&spaces);
}

/* `births` has, for each address, when its block was born. */
static void forget_block(u16 *births, u16 born)
{
    for (size_t address = 0; born && address < ADDRESSES; address++)
        births[address] = births[address] == born ? 0 : births[address];
}

static void change_heap(u64 *seed, struct heap_blocks *heap, u16 *births, u16 time)
{
    u64 start = random_under(seed, ADDRESSES - 3), size = random_under(seed, 4);

    if (!size) {
        heap_blocks_end(heap, start, time, time);
        if (!start || births[start - 1] != births[start])
            forget_block(births, births[start]);
        return;
    }
    heap_blocks_add(heap, (struct data_object){.start = start, .size = size, .born = time});
    for (u64 address = start; address < start + size; address++) {
        forget_block(births, births[address]);
        births[address] = time;
    }
}

static void test_copies_of_a_heap_go_their_own_ways(void **state)
{
    enum {
        HEAPS = 5
    };
    struct trace *trace = trace_new();
    struct heap_blocks heaps[HEAPS];
    u16 births[HEAPS][ADDRESSES] = {0};
    u64 seed = 1;

    (void)state;
    for (size_t i = 0; i < HEAPS; i++)
        heaps[i] = (struct heap_blocks){.trace = trace};
    for (u16 time = 1; time < 20000; time++) {
        size_t one = random_under(&seed, HEAPS), other = (one + 1) % HEAPS;

        change_heap(&seed, &heaps[one], births[one], time);
        if (!random_under(&seed, 20)) {
            heap_blocks_release(&heaps[other]);
            heaps[other] = heap_blocks_copy(&heaps[one]);
            memcpy(births[other], births[one], sizeof(births[one]));
        }
        for (size_t i = 0, address = time % ADDRESSES; i < HEAPS; i++) {
            const struct data_object *found = heap_blocks_find(&heaps[i], address);

            assert_int_equal(found ? found->born : 0, births[i][address]);
            assert_true(!found || !found->died);
        }
    }
    for (size_t i = 0; i < HEAPS; i++)
        heap_blocks_release(&heaps[i]);
    trace_close(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_spaces_told_in_any_order_agree_with_plain_copies),
        cmocka_unit_test(test_no_space_descends_from_itself),
        cmocka_unit_test(test_copies_of_a_heap_go_their_own_ways),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
