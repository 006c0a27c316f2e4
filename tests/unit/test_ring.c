/* The ring between a writer and a reader on two threads. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "core/capture/ring.h"
#include "tests/unit/unit.h"

#define RING_SIZE      1024
#define LARGEST_RECORD 200
#define RECORDS        50000

static void *write_records(void *ring)
{
    u64 seed = 1;

    for (unsigned number = 0; number < RECORDS; number++) {
        size_t size = 1 + random_under(&seed, LARGEST_RECORD), room;
        void *place;

        while (place = ring_reserve(ring, &room), room < size)
            sched_yield();
        memset(place, 0xff, room); /* a stack walk may use all the room that it is given */
        memset(place, (u8)number, size);
        ring_commit(ring, size);
    }
    return NULL;
}

static void test_every_record_arrives_whole_and_in_order(void **state)
{
    u8 *memory = malloc(RING_SIZE + LARGEST_RECORD), expected[LARGEST_RECORD];
    struct ring ring;
    pthread_t writer;
    u64 seed = 1;

    (void)state;
    ring_init(&ring, memory, RING_SIZE, LARGEST_RECORD);
    pthread_create(&writer, NULL, write_records, &ring);
    for (unsigned number = 0; number < RECORDS; number++) {
        size_t size = 1 + random_under(&seed, LARGEST_RECORD);

        while (!ring_peek(&ring))
            sched_yield();
        assert_memory_equal(ring_peek(&ring), memset(expected, (u8)number, size), size);
        ring_consume(&ring, size);
    }
    pthread_join(writer, NULL);
    assert_null(ring_peek(&ring));
    free(memory);
}

static void test_a_full_ring_has_no_room_and_overwrites_nothing(void **state)
{
    u8 memory[RING_SIZE + LARGEST_RECORD];
    struct ring ring;
    size_t room, stored = 0;

    (void)state;
    ring_init(&ring, memory, RING_SIZE, LARGEST_RECORD);
    for (; ring_reserve(&ring, &room), room >= 100; stored++)
        ring_commit(&ring, 100);
    assert_int_equal(stored, 11); /* the last one starts at 1,000 and runs into the slack */
    ring_consume(&ring, 100);
    assert_ptr_equal(ring_reserve(&ring, &room), memory);
    assert_int_equal(room, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_record_arrives_whole_and_in_order),
        cmocka_unit_test(test_a_full_ring_has_no_room_and_overwrites_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
