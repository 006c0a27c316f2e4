/* The reader against streams from the kernel's own encoder, and its parts against plain models. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/trace/accounts.h"
#include "host/trace/samples.h"
#include "host/util/output.h"
#include "host/util/text.h"

#define FRAME_COUNT     12
#define SAMPLES_A_FRAME 10
#define SAMPLE_COUNT    (FRAME_COUNT * SAMPLES_A_FRAME)
#define CODE_START      0x400000
#define CODE_SIZE       0x1000

struct stream {
    struct buffer bytes;
    u32 sequence;
    size_t frame_starts[FRAME_COUNT], frame_ends[FRAME_COUNT]; /* of the samples */
};

static u64 random_below(u64 limit)
{
    static u64 state;

    return mix_bits(mix_bits(++state)) % limit;
}

static void add_frame(struct stream *stream, u8 type, struct bytes payload)
{
    struct frame frame = {
        .type = type, .run = 1, .sequence = stream->sequence++, .payload = payload};

    frame_seal(&frame, buffer_extend(&stream->bytes, payload.size + FRAME_OVERHEAD));
}

static void add_message(struct stream *stream, const struct message_layout *layout,
                        const void *message)
{
    u8 payload[FRAME_MAX_PAYLOAD];
    size_t size = message_encode(layout, message, payload, sizeof(payload));

    add_frame(stream, layout->type, (struct bytes){payload, size});
}

/* Sample n has period n, and a stack and a time that follow from n, so a wrong one shows. */
static void add_samples(struct stream *stream, struct sample_encoder *encoder, u8 ordinal,
                        bool afresh)
{
    u8 payload[FRAME_MAX_PAYLOAD];
    struct writer out = {payload, payload + sizeof(payload), false};

    sample_encoder_begin(encoder, &out, afresh, ordinal);
    for (u64 n = ordinal * SAMPLES_A_FRAME; n < (ordinal + 1U) * SAMPLES_A_FRAME; n++) {
        u64 frames[] = {CODE_START + n, CODE_START + 1 + n % 3};

        sample_encode(
            encoder, &out,
            &(struct sample){
                .time = (n + 1) * KIB, .period = n, .cpu = n % 2, .depth = 2, .frames = frames});
    }
    stream->frame_starts[ordinal] = stream->bytes.size;
    add_frame(stream, MSG_SAMPLES, (struct bytes){payload, (size_t)(out.next - payload)});
    stream->frame_ends[ordinal] = stream->bytes.size;
}

static struct stream make_stream(bool one_way)
{
    struct sample_encoder *encoder = xcalloc(1, sizeof(*encoder));
    struct stream stream = {0};

    buffer_append(&stream.bytes, TRACE_MAGIC, TRACE_MAGIC_SIZE);
    add_message(&stream, &run_layout, &(struct run_message){.tsc_hz = NS_PER_SECOND});
    add_message(&stream, &mapping_layout,
                &(struct mapping_message){.start = CODE_START,
                                          .size = CODE_SIZE,
                                          .kind = MAPPING_ANONYMOUS,
                                          .access = MAPPING_EXECUTE});
    for (u8 ordinal = 0; ordinal < FRAME_COUNT; ordinal++)
        add_samples(&stream, encoder, ordinal, one_way || !ordinal);
    add_message(&stream, &totals_layout,
                &(struct totals_message){.taken = SAMPLE_COUNT, .sent = SAMPLE_COUNT});
    add_message(&stream, &end_layout, &(struct end_message){1});
    free(encoder);
    return stream;
}

static void check_sample(void *context, const struct trace_sample *sample)
{
    u64 n = sample->period;

    assert_int_equal(sample->time, (n + 1) * KIB);
    assert_int_equal(sample->stack.depth, 2);
    assert_int_equal(sample->stack.addresses[0], CODE_START + n);
    assert_int_equal(sample->stack.addresses[1], CODE_START + 1 + n % 3);
    ++*(u64 *)context;
}

/* Reads the bytes as a file, and checks each sample that comes out. */
static struct account read_back(const u8 *data, size_t size)
{
    int descriptor = memfd_create("trace", 0);
    char *path = xprintf("/proc/self/fd/%d", descriptor);
    u64 visited = 0;

    assert_true(write_all(descriptor, (struct bytes){data, size}));

    struct trace *trace = trace_open(path);
    struct account account = trace_account(trace);

    trace_each_sample(trace, check_sample, &visited);
    assert_false(trace_is_complete(trace));
    assert_int_equal(visited, account.delivered);
    assert_int_equal(account.taken, account.delivered + account.lost);
    trace_close(trace);
    close(descriptor);
    free(path);
    return account;
}

static void test_a_cut_at_any_byte_keeps_every_whole_frame(void **state)
{
    struct stream stream = make_stream(false);

    (void)state;
    for (size_t size = 1, whole = 0; size <= stream.bytes.size; size++) {
        whole += whole < FRAME_COUNT && stream.frame_ends[whole] == size;
        assert_int_equal(read_back(stream.bytes.data, size).delivered, whole * SAMPLES_A_FRAME);
    }
    free(stream.bytes.data);
}

static void test_damage_to_any_byte_of_a_one_way_frame_costs_that_frame(void **state)
{
    struct stream stream = make_stream(true);

    (void)state;
    for (size_t at = stream.frame_starts[0]; at < stream.frame_ends[FRAME_COUNT - 1]; at++) {
        u8 sound = stream.bytes.data[at];

        stream.bytes.data[at] ^= (u8)BIT(random_below(8));

        struct account account = read_back(stream.bytes.data, stream.bytes.size);
        assert_int_equal(account.delivered, SAMPLE_COUNT - SAMPLES_A_FRAME);
        assert_int_equal(account.lost_on_link, SAMPLES_A_FRAME);
        stream.bytes.data[at] = sound;
    }
    free(stream.bytes.data);
}

static void test_frames_that_build_on_a_lost_one_are_counted_as_lost(void **state)
{
    struct stream stream = make_stream(false);

    (void)state;
    stream.bytes.data[stream.frame_starts[4]] = 0;
    assert_int_equal(read_back(stream.bytes.data, stream.bytes.size).lost_on_link,
                     SAMPLE_COUNT - 4 * SAMPLES_A_FRAME);
    free(stream.bytes.data);
}

static const struct mapping *find_by_search(const struct mappings *mappings, u64 address, u64 time)
{
    const struct mapping *found = NULL;

    for (size_t i = 0; i < mappings->all.count; i++) {
        const struct mapping *mapping = mappings->all.items[i];

        if (address >= mapping->start && address < mapping->start + mapping->size &&
            mapping->time <= time && (!found || mapping->time >= found->time))
            found = mapping;
    }
    return found;
}

static void test_mappings_agree_with_a_search_of_them_all(void **state)
{
    struct mappings mappings = {0};

    (void)state;
    for (int round = 0; round < 300; round++) {
        mappings_add(&mappings, &(struct mapping){.time = random_below(500),
                                                  .start = random_below(2000),
                                                  .size = random_below(300),
                                                  .kind = (enum mapping_kind)random_below(3)});
        for (int query = 0; query < 30; query++) {
            u64 address = random_below(2400), time = random_below(520);
            struct time_span holds;
            const struct mapping *found = mappings_find(&mappings, address, time, &holds);

            assert_ptr_equal(found, find_by_search(&mappings, address, time));
            assert_true(holds.first <= time && time <= holds.last);
            assert_ptr_equal(found, find_by_search(&mappings, address, holds.first));
            assert_ptr_equal(found, find_by_search(&mappings, address, holds.last));
        }
    }
    mappings_release(&mappings);
}

static void test_each_frame_number_is_accepted_once(void **state)
{
    struct sequence sequence = {0};
    bool seen[500] = {0};
    u64 count = 0;

    (void)state;
    for (int round = 0; round < 1500; round++) {
        u32 number = (u32)random_below(ARRAY_SIZE(seen));

        assert_int_equal(sequence_accept(&sequence, number), !seen[number]);
        count += !seen[number];
        seen[number] = true;
        assert_int_equal(sequence.missing, sequence.next - count);
    }
    free(sequence.gaps.items);
}

static void test_unsafe_bytes_are_written_out(void **state)
{
    static const char *const cases[][2] = {
        {"caf\xc3\xa9 \xf0\x9f\x94\xa5", "caf\xc3\xa9 \xf0\x9f\x94\xa5"},
        {"\t\x7f", "\\x09\\x7f"},
        {"\xc0\xbc", "\\xc0\\xbc"},                   /* "<" in too many bytes */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},          /* half of a UTF-16 pair */
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* past the last character */
        {"a\xe6\xbc", "a\\xe6\\xbc"},                 /* cut short */
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char *safe = text_made_safe(bytes_of_text(cases[i][0]));

        assert_string_equal(safe, cases[i][1]);
        free(safe);
    }
}

static void test_wide_characters_are_fitted_by_their_columns(void **state)
{
    const char *text = "\xe6\xbc\xa2"
                       "a\xe5\xad\x97\xe6\xbc\xa2\xe5\xad\x97z";

    (void)state;
    assert_int_equal(text_width(text), 10);
    for (size_t width = 0; width < 12; width++) {
        char printed[32] = "";
        FILE *out = fmemopen(printed, sizeof(printed), "w");
        size_t used = text_print_fitted(out, text, width);

        fclose(out);
        assert_int_equal(text_width(printed), used);
        assert_true(used <= width);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_cut_at_any_byte_keeps_every_whole_frame),
        cmocka_unit_test(test_damage_to_any_byte_of_a_one_way_frame_costs_that_frame),
        cmocka_unit_test(test_frames_that_build_on_a_lost_one_are_counted_as_lost),
        cmocka_unit_test(test_mappings_agree_with_a_search_of_them_all),
        cmocka_unit_test(test_each_frame_number_is_accepted_once),
        cmocka_unit_test(test_unsafe_bytes_are_written_out),
        cmocka_unit_test(test_wide_characters_are_fitted_by_their_columns),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
