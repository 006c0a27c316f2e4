/*
 * Files through the host's shrinker and the kernel's cache; and our inflate against zlib's deflate.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <zlib.h>

#include "host/link/file_shrinker.h"
#include "host/util/hash.h"
#include "host/util/mapped_file.h"
#include "lib/link/file_cache.h"
#include "lib/string.h"

#define ZLIB_HEADER_SIZE 2
#define LINE_PAYLOAD     512

static struct bytes sample; /* this program: code, text and runs of zeros */
static struct file_cache cache;
static u8 store[MIB];
static struct buffer arrived;
static size_t line_bytes;

static void take_for_job(const struct frame *frame)
{
    struct file_message file;
    struct file_data_message piece;

    if (message_decode(&file_layout, frame, &file)) {
        assert_int_equal(file.content, CONTENT_FOLLOWS);
        arrived.size = 0;
    } else {
        assert_true(message_decode(&file_data_layout, frame, &piece));
        assert_int_equal(piece.coding, CODING_PLAIN);
        buffer_append(&arrived, piece.data.data, piece.data.size);
    }
}

static void put_on_line(void *context, u8 type, struct bytes payload)
{
    struct frame frame = {.type = type, .payload = payload};

    line_bytes += payload.size;
    assert_true(payload.size <= LINE_PAYLOAD);
    if (file_cache_filter(&cache, &frame))
        take_for_job(&frame);
    while (file_cache_next(&cache, &frame))
        take_for_job(&frame);
}

/* One job with one file, whose last `table_size` bytes are its table. Returns the line's bytes. */
static size_t send_job(struct bytes data, size_t table_size)
{
    struct file_shrinker shrinker = {.line = {put_on_line, NULL, LINE_PAYLOAD}};
    struct frame_sink sink = file_shrinker_sink(&shrinker);
    struct content_hash hash = content_hash((struct bytes){data.data, data.size - table_size});
    struct file_message file = {.content = CONTENT_FOLLOWS,
                                .size = data.size - table_size,
                                .unwind_size = table_size,
                                .hash = {hash.bytes, sizeof(hash.bytes)}};

    file_cache_begin_job(&cache);
    for (size_t i = 0; i < cache.count; i++)
        file_shrinker_note_held(&shrinker,
                                (struct bytes){(u8 *)&cache.files[i].key, sizeof(struct held_key)});
    line_bytes = 0;
    sink_message(&sink, &file_layout, &file);
    for (size_t sent = 0; sent < data.size; sent += 1000)
        sink_message(
            &sink, &file_data_layout,
            &(struct file_data_message){0, {data.data + sent, MIN(1000, data.size - sent)}});
    assert_true(bytes_equal(bytes_of_buffer(&arrived), data));
    file_shrinker_free(&shrinker);
    return line_bytes;
}

static struct bytes noise(u64 seed, size_t size)
{
    static u8 data[2 * MIB];

    for (size_t i = 0; i < size; i++)
        data[i] = (u8)((seed = seed * 6364136223846793005 + 1) >> 56);
    return (struct bytes){data, size};
}

static int empty_cache(void **state)
{
    memset(&cache, 0, sizeof(cache));
    cache.store = store;
    cache.store_size = sizeof(store);
    return 0;
}

static void test_a_file_travels_compressed_and_only_once(void **state)
{
    assert_in_range(send_job(sample, 5000), 1000, sample.size / 2);
    assert_in_range(send_job(sample, 5000), 1, 64);
}

static void test_a_file_held_without_its_table_is_sent_again(void **state)
{
    send_job((struct bytes){sample.data, sample.size - 5000}, 0);
    assert_true(send_job(sample, 5000) > 1000);
}

static void test_a_file_larger_than_the_cache_arrives_each_time(void **state)
{
    assert_true(send_job(noise(1, 2 * MIB), 0) > 2 * MIB);
    assert_true(send_job(noise(1, 2 * MIB), 0) > 2 * MIB);
}

static void test_a_full_cache_forgets_what_has_gone_unused_longest(void **state)
{
    size_t size = 200 * KIB;

    for (u64 seed = 1; seed <= 20; seed++) {
        assert_true(send_job(noise(seed, size), 0) > size);
        assert_true(send_job(noise(1, size), 0) < 64);
    }
    assert_true(send_job(noise(20, size), 0) < 64);
    assert_true(send_job(noise(2, size), 0) > size);
}

static struct bytes deflated(struct bytes data, int level)
{
    static u8 coded[FILE_BLOCK_CODED_SIZE];
    uLongf size = sizeof(coded);

    assert_int_equal(compress2(coded, &size, data.data, data.size, level), Z_OK);
    return (struct bytes){coded + ZLIB_HEADER_SIZE, size - ZLIB_HEADER_SIZE - sizeof(u32)};
}

static void test_inflate_reads_stored_fixed_and_dynamic_blocks(void **state)
{
    for (int level = 0; level <= 9; level += 3) {
        for (size_t size = 1; size <= MIN(sample.size, FILE_BLOCK_SIZE); size = size * 2 + 1) {
            struct bytes coded = deflated((struct bytes){sample.data, size}, level);

            assert_int_equal(inflate_bytes(&cache.tables, coded, cache.block, size), size);
            assert_memory_equal(cache.block, sample.data, size);
            assert_int_equal(inflate_bytes(&cache.tables, coded, cache.block, size - 1), 0);
        }
    }
}

static void test_inflate_refuses_data_that_is_cut_anywhere(void **state)
{
    struct bytes coded = deflated((struct bytes){sample.data, 4000}, 9);

    while (coded.size--)
        assert_int_equal(inflate_bytes(&cache.tables, coded, cache.block, sizeof(cache.block)), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_a_file_travels_compressed_and_only_once, empty_cache),
        cmocka_unit_test_setup(test_a_file_held_without_its_table_is_sent_again, empty_cache),
        cmocka_unit_test_setup(test_a_file_larger_than_the_cache_arrives_each_time, empty_cache),
        cmocka_unit_test_setup(test_a_full_cache_forgets_what_has_gone_unused_longest, empty_cache),
        cmocka_unit_test(test_inflate_reads_stored_fixed_and_dynamic_blocks),
        cmocka_unit_test(test_inflate_refuses_data_that_is_cut_anywhere),
    };

    if (!map_file("/proc/self/exe", &sample))
        return 1;
    sample.size = MIN(sample.size, 500 * KIB);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
