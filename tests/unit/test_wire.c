/* Frames and messages, against bytes worked out by hand and zlib's CRC. */
#include <string.h>
#include <zlib.h>

#include "lib/crc32.h"
#include "lib/wire/trace.h"
#include "tests/unit/unit.h"

static size_t seal(u8 *out, u32 sequence, const char *text)
{
    return frame_seal(&(struct frame){.type = MSG_NOTE,
                                      .run = 0x04030201,
                                      .sequence = sequence,
                                      .payload = {(const u8 *)text, strlen(text)}},
                      out);
}

static void test_crc_equals_zlibs_at_every_length_and_alignment(void **state)
{
    u8 data[100];
    u64 seed = 1;

    (void)state;
    for (size_t i = 0; i < sizeof(data); i++)
        data[i] = (u8)random_word(&seed);
    for (size_t start = 0; start < 8; start++) {
        for (uInt size = 0; size <= 90; size++)
            assert_int_equal(crc32_of(data + start, size), crc32(0, data + start, size));
    }
}

static void test_frame_has_the_documented_layout(void **state)
{
    u8 expected[22] = {0xb7, 0x54, 1, 8, 1, 2, 3, 4, 5, 0, 0, 0, 2, 0, 0, 0, 'h', 'i'}, sealed[22];
    uLong check = crc32(0, expected, 14);

    (void)state;
    memcpy(expected + 14, &check, 2);
    check = crc32(0, expected, 18);
    memcpy(expected + 18, &check, 4);
    assert_int_equal(seal(sealed, 5, "hi"), sizeof(expected));
    assert_memory_equal(sealed, expected, sizeof(expected));
}

static void test_any_flipped_bit_costs_only_its_own_frame(void **state)
{
    u8 stream[200];
    size_t first = seal(stream, 0, "first"), second = first + seal(stream + first, 1, "second");
    size_t size = second + seal(stream + second, 2, "third");

    (void)state;
    for (size_t bit = 8 * first; bit < 8 * second; bit++) {
        struct bytes input = {stream, size};
        struct frame frame;

        stream[bit / 8] ^= 1 << bit % 8;
        for (u32 sequence = 0; sequence <= 2; sequence += 2) {
            assert_int_equal(frame_find(&input, false, &frame), FRAME_FOUND);
            assert_int_equal(frame.sequence, sequence);
        }
        stream[bit / 8] ^= 1 << bit % 8;
    }
}

static void test_unfinished_frame_is_kept_and_noise_is_not(void **state)
{
    u8 stream[100] = "BdsDxe: \xb7 ";
    size_t noise = strlen((char *)stream), size = seal(stream + noise, 0, "payload");
    struct frame frame;

    (void)state;
    for (size_t arrived = FRAME_HEADER_SIZE; arrived < size; arrived++) {
        struct bytes input = {stream, noise + arrived};

        assert_int_equal(frame_find(&input, false, &frame), FRAME_NEED_MORE);
        assert_int_equal(input.size, arrived);
    }
}

static bool decode_note(const char *payload, size_t size, struct note_message *note)
{
    return message_decode(&note_layout,
                          &(struct frame){.type = MSG_NOTE, .payload = {(const u8 *)payload, size}},
                          note);
}

static void test_message_is_its_members_in_order(void **state)
{
    struct note_message note = {1, 300, {(const u8 *)"ab", 2}};
    u8 payload[6];

    (void)state;
    assert_int_equal(message_encode(&note_layout, &note, payload, 5), 0);
    assert_int_equal(message_encode(&note_layout, &note, payload, 6), 6);
    assert_memory_equal(payload, "\1\xac\2\2ab", 6);
}

static void test_message_may_be_older_or_newer_but_not_torn(void **state)
{
    struct note_message note;

    (void)state;
    assert_true(decode_note("\1", 1, &note));
    assert_true(note.kind == 1 && note.value == 0 && note.text.size == 0);
    assert_true(decode_note("\1\5\1x\7\7", 6, &note));
    assert_true(note.value == 5 && note.text.size == 1);
    assert_false(decode_note("\1\xac", 2, &note));
    assert_false(decode_note("\1\5\3x", 4, &note));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_crc_equals_zlibs_at_every_length_and_alignment),
        cmocka_unit_test(test_frame_has_the_documented_layout),
        cmocka_unit_test(test_any_flipped_bit_costs_only_its_own_frame),
        cmocka_unit_test(test_unfinished_frame_is_kept_and_noise_is_not),
        cmocka_unit_test(test_message_is_its_members_in_order),
        cmocka_unit_test(test_message_may_be_older_or_newer_but_not_torn),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
