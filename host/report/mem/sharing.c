#include "host/report/mem/sharing.h"

/* With fewer samples for each offset, a thread may well use bytes at which it was never seen. */
#define SAMPLES_PER_OFFSET 3
#define LEAST_SAMPLES      4

#define MOST_USERS 256 /* of one line: the comparison is of each with each */

/* One thread in one object. An address that is used again is another object's, at another time. */
struct user {
    u32 thread;
    u64 first, last, stores;
    u64 used, written; /* a bit for each byte of the line */
};

const char *sharing_name(enum sharing sharing)
{
    static const char *const names[] = {"read-only", "true", "false"};

    return names[sharing];
}

static bool by_user(const struct access *access, struct group_key *key)
{
    *key = (struct group_key){access->thread, (uintptr_t)access->object};
    return true;
}

static bool by_use(const struct access *access, struct group_key *key)
{
    *key = (struct group_key){access->address, access->thread};
    return true;
}

static u64 bytes_of_line(const struct access *access)
{
    unsigned width = MIN(MAX(access->width, 1), CACHE_LINE_SIZE);

    return UINT64_MAX >> (CACHE_LINE_SIZE - width) << access->address % CACHE_LINE_SIZE;
}

/* False if its samples are too few to go by. */
static bool describe_user(const struct group *group, struct user *user)
{
    u64 offsets = 0;

    *user = (struct user){.thread = group_first(group)->thread,
                          .first = group_first(group)->time,
                          .last = group_last(group)->time,
                          .stores = group->tally.stores};
    for_each_access(access, group) {
        offsets |= BIT(access->address % CACHE_LINE_SIZE);
        user->used |= bytes_of_line(access);
        user->written |= access->store ? bytes_of_line(access) : 0;
    }
    return group->tally.samples >=
           MAX(LEAST_SAMPLES, SAMPLES_PER_OFFSET * (u64)__builtin_popcountll(offsets));
}

static enum sharing sharing_between(const struct user *one, const struct user *other)
{
    if (one->written & other->used || other->written & one->used)
        return SHARING_TRUE;
    return one->written || other->written ? SHARING_FALSE : SHARING_READ_ONLY;
}

static bool can_compare(const struct user *one, const struct user *other)
{
    u64 stores = one->stores + other->stores;

    /* Of a store that is so rare, the other thread's may just not have been sampled. */
    if (stores && stores < LEAST_SAMPLES)
        return false;
    return one->thread != other->thread && one->last >= other->first && other->last >= one->first;
}

static bool find_sharing(struct pool *pool, const struct group *line, enum sharing *worst)
{
    group_list groups = group_split(pool, line, by_user, RANK_BY_SAMPLES);
    struct user users[MOST_USERS];
    size_t count = 0;
    bool is_shared = false;

    *worst = SHARING_READ_ONLY;
    for (size_t i = 0; i < groups.count && count < MOST_USERS; i++)
        count += describe_user(&groups.items[i], &users[count]);
    for (const struct user *one = users; one < users + count; one++) {
        for (const struct user *other = users; other < one; other++) {
            if (!can_compare(one, other))
                continue;
            is_shared = true;
            *worst = MAX(*worst, sharing_between(one, other));
        }
    }
    return is_shared;
}

static int compare_lines(const void *first, const void *second)
{
    const struct shared_line *one = first, *other = second;

    return order_of(other->sharing, one->sharing)
               ?: order_of(other->group.tally.samples, one->group.tally.samples)
                      ?: order_of(one->address, other->address);
}

shared_line_list shared_lines_of(struct pool *pool, const struct group *all)
{
    group_list lines = group_split(pool, all, by_cache_line, RANK_BY_SAMPLES);
    shared_line_list shared = {0};
    enum sharing sharing;

    for (const struct group *line = lines.items; line < lines.items + lines.count; line++) {
        if (line->tally.threads > 1 && line->tally.samples > LEAST_SAMPLES &&
            find_sharing(pool, line, &sharing))
            *array_push(&shared) =
                (struct shared_line){align_down(group_first(line)->address, CACHE_LINE_SIZE),
                                     sharing, *line, group_split(pool, line, by_use, RANK_BY_KEY)};
    }
    array_sort(&shared, compare_lines);
    return shared;
}
