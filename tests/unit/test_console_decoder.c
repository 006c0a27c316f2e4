/* What consoles, loggers and memory windows do to a stream of frames, as `pull` meets it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "host/link/connection.h"
#include "host/util/memory.h"
#include "host/util/output.h"
#include "lib/link/text.h"
#include "lib/link/window.h"
#include "lib/string.h"

#define FRAME_COUNT 400

struct received {
    size_t count;
    u32 first, last;
};

static struct bytes sealed_frame(u32 run, u32 sequence, u8 out[FRAME_MAX_SIZE])
{
    struct frame frame = {.type = MSG_SAMPLES, .run = run, .sequence = sequence};

    frame.payload = (struct bytes){out + FRAME_HEADER_SIZE, sequence % 331};
    for (size_t i = 0; i < frame.payload.size; i++)
        out[FRAME_HEADER_SIZE + i] = (u8)(i * 7 + sequence);
    return (struct bytes){out, frame_seal(&frame, out)};
}

static void log_frame(struct buffer *log, u32 run, u32 sequence, bool as_text)
{
    static u8 sealed[FRAME_MAX_SIZE], text[TEXT_MAX_SIZE];
    struct bytes frame = sealed_frame(run, sequence, sealed);

    if (as_text)
        frame = (struct bytes){text, text_encode(frame, text)};
    buffer_append(log, frame.data, frame.size);
}

static struct buffer text_log(void)
{
    struct buffer log = {0};

    for (u32 sequence = 0; sequence < FRAME_COUNT; sequence++)
        log_frame(&log, 1, sequence, true);
    return log;
}

/* Checks that each frame is right, and that they ascend within a run. Frees `content`. */
static struct received pull(struct buffer content, bool is_window)
{
    struct connection_options options = {.overhears = true, .is_dump = true};
    int file = memfd_create("log", 0);
    struct received received = {0};
    u8 sealed[FRAME_MAX_SIZE];
    struct frame frame;
    u32 run = 0;

    assert_true(write_all(file, bytes_of_buffer(&content)));
    assert_int_equal(lseek(file, 0, SEEK_SET), 0);

    struct connection *connection = is_window ? connection_over_window(file, &options)
                                              : connection_over_descriptors(file, -1, &options);
    for (bool is_open = true; is_open;) {
        is_open = connection_pump(connection);
        while (connection_receive(connection, &frame)) {
            size_t size = sealed_frame(frame.run, frame.sequence, sealed).size - FRAME_OVERHEAD;

            assert_true(
                bytes_equal(frame.payload, (struct bytes){sealed + FRAME_HEADER_SIZE, size}));
            assert_true(frame.run != run || frame.sequence > received.last);
            received.first = received.count++ ? received.first : frame.sequence;
            received.last = frame.sequence;
            run = frame.run;
        }
    }
    connection_close(connection);
    close(file);
    free(content.data);
    return received;
}

static struct buffer with_each(struct buffer log, u8 byte, const char *replacement)
{
    struct buffer changed = {0};

    for (size_t i = 0; i < log.size; i++) {
        if (log.data[i] == byte)
            buffer_append(&changed, replacement, strlen(replacement));
        else
            buffer_append(&changed, &log.data[i], 1);
    }
    free(log.data);
    return changed;
}

static void test_text_is_base64_in_brackets(void **state)
{
    u8 text[TEXT_MAX_SIZE];

    /* RFC 4648, section 10. */
    assert_int_equal(text_encode(bytes_of_text("fooba"), text), 11);
    assert_memory_equal(text, "{Zm9vYmE}\r\n", 11);
}

static void test_text_survives_what_loggers_add_and_take(void **state)
{
    static const struct {
        u8 byte;
        const char *replacement;
    } changes[] = {
        {'\r', ""},
        {'\n', ""},
        {'\n', "\r\n\n"},
        {'\n', "\n[2031-01-02 03:04:05.678] "},
        {'\n', "\nboard1|(ttyS0) {up} "},
        {'\n', "\x1b[0m\x1b(B\n\x1b[1;32m"},
        {'\n', "\n\x1b]0;a title\a"},
        {'A', "\x1b[31mA\x1b[m"},
        {'Q', "\x13\x11Q"},
        {'g', "g\r\n"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
        struct buffer log = with_each(text_log(), changes[i].byte, changes[i].replacement);

        assert_int_equal(pull(log, false).count, FRAME_COUNT);
    }
}

static void test_text_survives_a_parity_bit(void **state)
{
    struct buffer log = text_log();

    for (size_t i = 0; i < log.size; i++)
        log.data[i] |= (u8)(__builtin_parity(log.data[i]) << 7);
    assert_int_equal(pull(log, false).count, FRAME_COUNT);
}

static void test_a_damaged_byte_costs_at_most_its_own_frame(void **state)
{
    for (size_t place = 0; place < 400; place++) {
        struct buffer log = {0};

        for (u32 sequence = 100; sequence < 104; sequence++)
            log_frame(&log, 1, sequence, place % 2);
        if (place % 3)
            log.data[place] ^= (u8)BIT(place % 7);
        else
            memmove(log.data + place, log.data + place + 1, --log.size - place);
        assert_in_range(pull(log, false).count, 3, 4);
    }
}

static void test_a_log_in_a_binary_payload_is_not_taken_for_frames(void **state)
{
    struct buffer inner = {0};
    struct frame outer = {.type = MSG_LINE_TEST}; /* which a listener passes over */
    struct buffer log = {0};

    log_frame(&inner, 9, 0, true);
    outer.payload = bytes_of_buffer(&inner);
    frame_seal(&outer, buffer_extend(&log, inner.size + FRAME_OVERHEAD));
    free(inner.data);
    assert_int_equal(pull(log, false).count, 0);
}

static void test_resent_and_repeated_frames_come_in_order_and_once(void **state)
{
    struct buffer log = {0};

    for (u32 run = 1; run <= 3; run++)
        for (u32 i = 0; i < 2 * FRAME_COUNT; i++)
            log_frame(&log, run, (i * 77 + 13) % FRAME_COUNT, i % 2);
    assert_int_equal(pull(log, false).count, 3 * FRAME_COUNT);
}

static struct buffer window_with(u32 frame_count)
{
    struct buffer memory = {aligned_alloc(4096, WINDOW_MIN_SIZE), WINDOW_MIN_SIZE, WINDOW_MIN_SIZE};
    u8 sealed[FRAME_MAX_SIZE];
    struct window window;

    memset(memory.data, 0xa5, memory.size);
    window_create(&window, memory.data, memory.size);
    for (u32 sequence = 0; sequence < frame_count; sequence++)
        if (!window_write(&window.to_host, sealed_frame(1, sequence, sealed)))
            window_overwrite(&window.spill, sealed_frame(1, sequence, sealed));
    return memory;
}

static void test_a_dumped_window_keeps_both_ends_of_a_run_that_outgrew_it(void **state)
{
    struct received received = pull(window_with(50000), true);

    assert_int_equal(pull(window_with(FRAME_COUNT), true).count, FRAME_COUNT);
    assert_int_equal(received.first, 0);
    assert_int_equal(received.last, 49999);
    assert_in_range(received.count, 4000, 5000); /* 7/8 MiB, in frames of 185 bytes on average */
}

static void test_wild_counts_in_a_window_stay_inside_it(void **state)
{
    struct buffer memory = window_with(FRAME_COUNT);
    struct window_header *header = (void *)memory.data;

    header->to_host.written = UINT64_MAX - 5;
    header->spill.read = 12345678901;
    assert_in_range(pull(memory, true).count, FRAME_COUNT - 1, FRAME_COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_text_is_base64_in_brackets),
        cmocka_unit_test(test_text_survives_what_loggers_add_and_take),
        cmocka_unit_test(test_text_survives_a_parity_bit),
        cmocka_unit_test(test_a_damaged_byte_costs_at_most_its_own_frame),
        cmocka_unit_test(test_a_log_in_a_binary_payload_is_not_taken_for_frames),
        cmocka_unit_test(test_resent_and_repeated_frames_come_in_order_and_once),
        cmocka_unit_test(test_a_dumped_window_keeps_both_ends_of_a_run_that_outgrew_it),
        cmocka_unit_test(test_wild_counts_in_a_window_stay_inside_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
