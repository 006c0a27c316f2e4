/* Whatever samples go into the coder come out again. */
#include "lib/wire/sample.h"
#include "tests/unit/unit.h"

#define SAMPLES_A_FRAME 8

struct drawn {
    struct sample sample;
    u64 frames[SAMPLE_MAX_DEPTH], values[SAMPLE_MAX_VALUES];
    struct branch branches[SAMPLE_MAX_BRANCHES];
};

static struct sample_encoder encoder;
static struct sample_decoder decoder;
static struct drawn drawn[SAMPLES_A_FRAME];
static u8 payload[SAMPLES_A_FRAME * FRAME_MAX_PAYLOAD];

/* Mostly from a few values, so that the coder finds something to share; sometimes anything. */
static u64 draw(u64 *seed, u64 few, u64 limit)
{
    return random_under(seed, 8) ? random_under(seed, few) : random_word(seed) % limit;
}

static void draw_sample(u64 *seed, struct drawn *out)
{
    struct sample *sample = &out->sample;

    *sample =
        (struct sample){.frames = out->frames, .values = out->values, .branches = out->branches};
    sample->time = draw(seed, 1000000, UINT64_MAX);
    sample->period = draw(seed, 2, UINT64_MAX);
    sample->thread = (u32)draw(seed, 2, UINT32_MAX);
    sample->cpu = (u16)draw(seed, 2, 256);
    sample->event = (u8)draw(seed, 2, 64);
    sample->end = (u8)draw(seed, 2, STACK_WALK_END_COUNT);
    sample->depth = (u16)draw(seed, 40, SAMPLE_MAX_DEPTH + 1);
    sample->kernel_depth = (u8)draw(seed, 1, MIN(sample->depth, SAMPLE_MAX_KERNEL_DEPTH) + 1);
    sample->value_count = (u8)draw(seed, 3, SAMPLE_MAX_VALUES + 1);
    for (size_t i = 0; i < sample->depth; i++)
        out->frames[i] = draw(seed, 1, UINT64_MAX) + sample->depth - i;
    for (size_t i = 0; i < sample->value_count; i++)
        out->values[i] = draw(seed, 2, UINT64_MAX);
    sample->branch_count = (u8)draw(seed, 3, SAMPLE_MAX_BRANCHES + 1);
    for (size_t i = 0; i < sample->branch_count; i++)
        out->branches[i] = (struct branch){draw(seed, 4, UINT64_MAX), draw(seed, 4, UINT64_MAX),
                                           (u16)draw(seed, 9, UINT16_MAX + 1), draw(seed, 2, 2)};
}

static struct bytes encode_frame(u64 *seed, bool afresh, u8 ordinal)
{
    struct writer out = {payload, payload + sizeof(payload), false};

    sample_encoder_begin(&encoder, &out, afresh, ordinal);
    for (size_t i = 0; i < SAMPLES_A_FRAME; i++) {
        const u8 *start = out.next;

        draw_sample(seed, &drawn[i]);
        sample_encode(&encoder, &out, &drawn[i].sample);
        assert_in_range(out.next - start, 2, sample_coded_limit(&drawn[i].sample));
    }
    return (struct bytes){payload, (size_t)(out.next - payload)};
}

static void expect_frame(struct bytes coded)
{
    assert_true(sample_decoder_begin(&decoder, coded));
    for (size_t i = 0; i < SAMPLES_A_FRAME; i++) {
        const struct sample *in = &drawn[i].sample, *out = sample_decode(&decoder);

        assert_non_null(out);
        assert_int_equal(out->time, in->time / 64 * 64);
        assert_true(out->period == in->period && out->thread == in->thread && out->cpu == in->cpu);
        assert_true(out->event == in->event && out->end == in->end && out->depth == in->depth);
        assert_true(out->kernel_depth == in->kernel_depth && out->value_count == in->value_count);
        assert_memory_equal(out->frames, in->frames, in->depth * sizeof(u64));
        assert_memory_equal(out->values, in->values, in->value_count * sizeof(u64));
        assert_int_equal(out->branch_count, in->branch_count);
        for (size_t j = 0; j < in->branch_count; j++) {
            const struct branch *sent = &in->branches[j], *got = &out->branches[j];

            assert_true(got->from == sent->from && got->to == sent->to);
            assert_true(got->cycles == sent->cycles && got->mispredicted == sent->mispredicted);
        }
    }
    assert_null(sample_decode(&decoder));
}

/* Long enough to fill the dictionary many times over. */
static void test_random_samples_survive(void **state)
{
    u64 seed = 1;

    (void)state;
    for (unsigned frame = 0; frame < 2000; frame++)
        expect_frame(encode_frame(&seed, frame % 700 == 0, (u8)frame));
}

static void test_after_a_lost_frame_nothing_is_read_until_a_fresh_one(void **state)
{
    u64 seed = 2;

    (void)state;
    expect_frame(encode_frame(&seed, true, 0));
    encode_frame(&seed, false, 1);
    for (u8 ordinal = 2; ordinal < 4; ordinal++) {
        assert_false(sample_decoder_begin(&decoder, encode_frame(&seed, false, ordinal)));
        assert_null(sample_decode(&decoder));
    }
    expect_frame(encode_frame(&seed, true, 4));
}

static void test_a_repeated_sample_at_a_steady_rate_takes_two_bytes(void **state)
{
    u64 frames[] = {0x401000, 0x402000, 0x403000};
    struct sample sample = {.thread = 1000, .depth = 3, .frames = frames};
    struct writer out = {payload, payload + sizeof(payload), false};
    const u8 *last = NULL;

    (void)state;
    sample_encoder_begin(&encoder, &out, true, 0);
    for (int i = 0; i < 3; i++) {
        last = out.next;
        sample.time += 2000000;
        sample_encode(&encoder, &out, &sample);
    }
    assert_int_equal(out.next - last, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_samples_survive),
        cmocka_unit_test(test_after_a_lost_frame_nothing_is_read_until_a_fresh_one),
        cmocka_unit_test(test_a_repeated_sample_at_a_steady_rate_takes_two_bytes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
