/* The page allocator and the heap, against a count of references for each page. */

#include "core/memory/heap.h"
#include "lib/string.h"
#include "tests/kernel/machine.h"

#define PAGE_COUNT (2 * NODE_SIZE / PAGE_SIZE)
#define SLOTS      200
#define STEPS      20000

static u32 references[PAGE_COUNT];

struct block {
    u64 start, size;
};

static void count_references(struct block block, int change)
{
    for (u64 at = block.start; at < block.start + block.size; at += PAGE_SIZE)
        references[at / PAGE_SIZE] += change;
}

static u64 bytes_in_use(void)
{
    u64 pages = 0;

    for (size_t i = 0; i < PAGE_COUNT; i++)
        pages += references[i] != 0;
    return pages * PAGE_SIZE;
}

static struct block take(u64 size, unsigned node)
{
    struct block block = {pages_take(size, PAGES_FOR_KERNEL, node), size};
    u64 alignment = PAGE_SIZE;

    while (alignment < size)
        alignment *= 2;
    assert_true(block.start >= MIB && block.start % alignment == 0);
    assert_true(block.start >= HOLE_END || block.start + size <= HOLE_START);
    assert_int_equal(block.start / NODE_SIZE, node);
    assert_int_equal(page_node(block.start), node);
    for (u64 at = block.start; at < block.start + size; at += PAGE_SIZE)
        assert_int_equal(references[at / PAGE_SIZE], 0);
    memset(direct_map(block.start), 0xa5, size); /* free pages hold the allocator's links */
    count_references(block, 1);
    return block;
}

static void release(struct block *block)
{
    pages_release(block->start, block->size);
    count_references(*block, -1);
    *block = (struct block){0};
}

static void test_random_takes_holds_and_releases_keep_the_books(void **state)
{
    struct block blocks[SLOTS] = {0};
    u64 seed = 1;

    for (int step = 0; step < STEPS; step++) {
        struct block *block = &blocks[random_under(&seed, SLOTS)];
        struct block other = blocks[random_under(&seed, SLOTS)];

        if (block->size) {
            release(block);
        } else if (other.size && random_under(&seed, 2)) { /* share the tail of another */
            u64 skipped = random_under(&seed, other.size / PAGE_SIZE) * PAGE_SIZE;

            *block = (struct block){other.start + skipped, other.size - skipped};
            pages_hold(block->start, block->size);
            count_references(*block, 1);
            assert_false(pages_are_exclusive(other.start, other.size));
        } else {
            *block = take((1 + random_under(&seed, 20)) * PAGE_SIZE, random_under(&seed, 2));
            assert_true(pages_are_exclusive(block->start, block->size));
        }
        if (step % 100 == 0)
            assert_int_equal(pages_free_bytes(), pages_total_bytes() - bytes_in_use());
    }
    for (size_t i = 0; i < SLOTS; i++)
        release(&blocks[i]);

    /* The buddies have found each other again. */
    struct block large = take(NODE_SIZE / 2, 1);
    release(&large);
}

static void test_the_program_cannot_have_the_reserve_and_the_sweep_finds_the_rest(void **state)
{
    u64 taken = 0;

    for (; pages_take(PAGE_SIZE, PAGES_FOR_PROGRAM, 0); taken += PAGE_SIZE)
        continue;
    assert_int_equal(taken, pages_total_bytes() - KERNEL_RESERVE);
    assert_true(pages_take(PAGE_SIZE, PAGES_FOR_KERNEL, 0));
    assert_int_equal(pages_end_job(), taken + PAGE_SIZE);
    assert_int_equal(pages_free_bytes(), pages_total_bytes());
}

static void assert_filled(const u8 *object, size_t size, u8 byte)
{
    size_t same = 0;

    while (same < size && object[same] == byte)
        same++;
    assert_int_equal(same, size);
}

static void test_heap_objects_are_zeroed_stay_apart_and_give_their_pages_back(void **state)
{
    u8 *objects[SLOTS] = {0};
    size_t sizes[SLOTS] = {0};
    u64 seed = 2;

    for (int step = 0; step < STEPS; step++) {
        size_t slot = random_under(&seed, SLOTS);

        assert_filled(objects[slot], sizes[slot], (u8)slot);
        heap_free(objects[slot]);
        sizes[slot] = 1 + random_under(&seed, BIT(random_under(&seed, 15)));
        objects[slot] = heap_alloc(sizes[slot]);
        assert_filled(objects[slot], sizes[slot], 0);
        memset(objects[slot], (u8)slot, sizes[slot]);
    }
    for (size_t slot = 0; slot < SLOTS; slot++)
        heap_free(objects[slot]);
    assert_true(pages_total_bytes() - pages_free_bytes() < 8 * PAGE_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_random_takes_holds_and_releases_keep_the_books,
                                  machine_end_job),
        cmocka_unit_test_teardown(
            test_the_program_cannot_have_the_reserve_and_the_sweep_finds_the_rest, machine_end_job),
        cmocka_unit_test_teardown(test_heap_objects_are_zeroed_stay_apart_and_give_their_pages_back,
                                  machine_end_job),
    };

    return cmocka_run_group_tests(tests, machine_start, NULL);
}
