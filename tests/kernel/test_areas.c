/* The list of areas, against an array that says what each page shows. */

#include "arch/paging.h"
#include "core/space/areas.h"
#include "tests/kernel/machine.h"

#define PAGES 96
#define STEPS 5000
#define BASE  MIB
#define END   (BASE + PAGES * PAGE_SIZE)

struct shown {
    bool is_mapped;
    u8 access, at_fork;
    struct content *content;
    u64 offset;
};

static struct shown model[PAGES];

static u64 address_of(u64 page)
{
    return BASE + page * PAGE_SIZE;
}

static bool continues(struct shown low, struct shown high)
{
    return low.is_mapped && low.access == high.access && low.at_fork == high.at_fork &&
           low.content == high.content && (!low.content || low.offset + PAGE_SIZE == high.offset);
}

static void assert_like_model(const struct areas *areas, bool is_fork)
{
    size_t runs = 0;

    for (u64 page = 0; page < PAGES; page++) {
        const struct area *area = area_at(areas, address_of(page) + 1);
        struct shown shown = model[page];

        assert_int_equal(area != NULL,
                         shown.is_mapped && !(is_fork && shown.at_fork == FORK_OMITS));
        if (!area)
            continue;
        assert_int_equal(area->access, shown.access);
        assert_ptr_equal(area->content, shown.content);
        if (shown.content)
            assert_int_equal(area->offset + address_of(page) - area->start, shown.offset);
        runs += !page || !continues(model[page - 1], shown);
    }
    assert_int_equal(areas->count, runs);
}

static u64 count_mapped(u64 first, u64 end)
{
    u64 count = 0;

    for (u64 page = first; page < end; page++)
        count += model[page].is_mapped;
    return count;
}

static void assert_searches_like_model(const struct areas *areas, u64 first, u64 end)
{
    u64 count = end - first, highest_gap = 0;

    assert_int_equal(areas_cover(areas, address_of(first), address_of(end)),
                     count_mapped(first, end) == count);
    assert_int_equal(areas_leave_free(areas, address_of(first), address_of(end)),
                     !count_mapped(first, end));
    for (u64 page = 0; page + count <= PAGES; page += 2) {
        if (!count_mapped(page, page + count))
            highest_gap = address_of(page);
    }
    assert_int_equal(areas_find_gap(areas, count * PAGE_SIZE, 2 * PAGE_SIZE, BASE, END),
                     highest_gap);
}

static void change(struct areas *areas, u64 first, u64 end, struct content *file, u64 *seed)
{
    u64 what = random_under(seed, 3);
    struct area area = {
        .start = address_of(first),
        .end = address_of(end),
        .content = random_under(seed, 2) ? file : NULL,
        .offset = (first + random_under(seed, 2)) * PAGE_SIZE,
        .access = (u8)random_under(seed, 2),
        .at_fork = random_under(seed, 8) ? FORK_COPIES : FORK_OMITS,
    };

    assert_true(areas_cut(areas, area.start, area.end));
    if (what == 0) {
        for_each_area(old, areas, area.start, area.end)
            old->access = area.access;
    } else {
        areas_remove(areas, area.start, area.end);
    }
    if (what == 1)
        areas_insert(areas, &area);
    areas_join(areas, area.start, area.end);

    for (u64 page = first; page < end; page++, area.offset += PAGE_SIZE) {
        if (what == 0)
            model[page].access = area.access;
        else
            model[page] =
                (struct shown){what == 1, area.access, area.at_fork, area.content, area.offset};
    }
}

static void test_random_maps_unmaps_protects_and_forks_match_the_model(void **state)
{
    struct content *file = content_create(END);
    struct areas areas = {0}, copy = {0};
    u64 seed = 3;

    for (int step = 0; step < STEPS; step++) {
        u64 first = random_under(&seed, PAGES), count = 1 + random_under(&seed, 12);
        u64 end = MIN(first + count, PAGES);

        assert_searches_like_model(&areas, first, end);
        change(&areas, first, end, file, &seed);
        assert_like_model(&areas, false);
        assert_true(areas_fork(&copy, &areas));
        assert_like_model(&copy, true);
        areas_free(&copy);
    }
    areas_free(&areas);
    assert_int_equal(file->users, 1);
    assert_int_equal(file->area_count, 0);
    content_release(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_random_maps_unmaps_protects_and_forks_match_the_model,
                                  machine_end_job),
    };

    return cmocka_run_group_tests(tests, machine_start, NULL);
}
