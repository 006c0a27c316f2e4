#include "lib/wire/sample.h"

/* A payload's first byte: this flag, and its ordinal among sample frames in the other bits. */
#define PAYLOAD_AFRESH 0x80
#define ORDINAL_MASK   0x7f

/* A sample's first byte says what follows besides its time, in this order. */
enum {
    HAS_CPU = 1 << 0,
    HAS_THREAD = 1 << 1,
    HAS_EVENT = 1 << 2,
    HAS_PERIOD = 1 << 3,
    HAS_KIND = 1 << 4, /* the end reason and the kernel depth */
    HAS_STACK = 1 << 5,
    HAS_VALUES = 1 << 6,
    HAS_BRANCHES = 1 << 7,
};

/* Frames dropped and added share a byte; a half of all ones means that a number follows. */
#define SHAPE_ESCAPE 15u

#define FIXED_PART_LIMIT 48
#define BRANCH_LIMIT     (2 * (1 + NUMBER_MAX_SIZE) + 3)
#define TIME_MASK        (UINT64_MAX >> SAMPLE_TIME_SHIFT)

static void coder_reset(struct sample_coder *coder)
{
    for (size_t i = 0; i < CODER_LANES; i++) {
        coder->lanes[i].last = (struct sample){0};
        coder->lanes[i].interval = 0;
    }
    coder->cpu = 0;
    coder->last_literal = 0;
    coder->dictionary_size = 0;
}

static struct coder_lane *lane_of(struct sample_coder *coder, u16 cpu)
{
    coder->cpu = cpu;
    return &coder->lanes[cpu % CODER_LANES];
}

static u64 *lane_leaf(struct coder_lane *lane, size_t depth)
{
    return &lane->stack[SAMPLE_MAX_DEPTH - depth];
}

/* A steady rate leaves only the jitter to code. */
static u64 predicted_time(const struct coder_lane *lane)
{
    return (lane->last.time >> SAMPLE_TIME_SHIFT) + lane->interval;
}

static void advance_time(struct coder_lane *lane, u64 time)
{
    lane->interval = lane->last.time ? time - (lane->last.time >> SAMPLE_TIME_SHIFT) : 0;
    lane->last.time = time << SAMPLE_TIME_SHIFT;
}

static u64 value_before(const struct coder_lane *lane, size_t index)
{
    return index < lane->last.value_count ? lane->values[index] : 0;
}

static size_t remember(struct sample_coder *coder, u64 address)
{
    if (coder->dictionary_size == CODER_DICTIONARY_SIZE)
        coder->dictionary_size = 0;
    coder->last_literal = address;
    coder->dictionary[coder->dictionary_size] = address;
    return coder->dictionary_size++;
}

size_t sample_coded_limit(const struct sample *sample)
{
    return FIXED_PART_LIMIT +
           (size_t)(sample->depth + sample->value_count) * (1 + NUMBER_MAX_SIZE) +
           (size_t)sample->branch_count * BRANCH_LIMIT;
}

void sample_encoder_begin(struct sample_encoder *encoder, struct writer *out, bool afresh,
                          u8 ordinal)
{
    if (afresh)
        coder_reset(&encoder->coder);
    put_byte(out, (u8)((ordinal & ORDINAL_MASK) | (afresh ? PAYLOAD_AFRESH : 0)));
}

static void encode_address(struct sample_encoder *encoder, struct writer *out, u64 address)
{
    struct sample_coder *coder = &encoder->coder;
    u16 *guess = &encoder->by_hash[address * 0x9e3779b97f4a7c15 >> (64 - CODER_HASH_BITS)];

    if (*guess < coder->dictionary_size && coder->dictionary[*guess] == address) {
        put_number(out, (u64)*guess + 1);
        return;
    }
    put_number(out, 0);
    put_difference(out, address - coder->last_literal);
    *guess = (u16)remember(coder, address);
}

static size_t shared_root_depth(const struct coder_lane *lane, const struct sample *sample)
{
    size_t limit = MIN(lane->last.depth, sample->depth), shared = 0;

    while (shared < limit &&
           lane->stack[SAMPLE_MAX_DEPTH - 1 - shared] == sample->frames[sample->depth - 1 - shared])
        shared++;
    return shared;
}

static void encode_stack(struct sample_encoder *encoder, struct writer *out,
                         const struct sample *sample, size_t shared)
{
    struct coder_lane *lane = lane_of(&encoder->coder, sample->cpu);
    size_t dropped = lane->last.depth - shared, added = sample->depth - shared;
    u64 *leaf = lane_leaf(lane, sample->depth);

    put_byte(out, (u8)(MIN(dropped, SHAPE_ESCAPE) << 4 | MIN(added, SHAPE_ESCAPE)));
    if (dropped >= SHAPE_ESCAPE)
        put_number(out, dropped);
    if (added >= SHAPE_ESCAPE)
        put_number(out, added);
    while (added--) {
        leaf[added] = sample->frames[added];
        encode_address(encoder, out, leaf[added]);
    }
}

static void encode_values(struct coder_lane *lane, struct writer *out, const struct sample *sample)
{
    put_byte(out, sample->value_count);
    for (size_t i = 0; i < sample->value_count; i++) {
        put_difference(out, sample->values[i] - value_before(lane, i));
        lane->values[i] = sample->values[i];
    }
}

static void encode_branches(struct sample_encoder *encoder, struct writer *out,
                            const struct sample *sample)
{
    put_byte(out, sample->branch_count);
    for (size_t i = 0; i < sample->branch_count; i++) {
        const struct branch *branch = &sample->branches[i];

        encode_address(encoder, out, branch->to);
        encode_address(encoder, out, branch->from);
        put_number(out, (u64)branch->cycles << 1 | branch->mispredicted);
    }
}

void sample_encode(struct sample_encoder *encoder, struct writer *out, const struct sample *sample)
{
    int parts = sample->cpu != encoder->coder.cpu ? HAS_CPU : 0;
    struct coder_lane *lane = lane_of(&encoder->coder, sample->cpu);
    const struct sample *last = &lane->last;
    size_t shared = shared_root_depth(lane, sample);

    parts |= sample->thread != last->thread ? HAS_THREAD : 0;
    parts |= sample->event != last->event ? HAS_EVENT : 0;
    parts |= sample->period != last->period ? HAS_PERIOD : 0;
    parts |= sample->end != last->end || sample->kernel_depth != last->kernel_depth ? HAS_KIND : 0;
    parts |= shared != sample->depth || shared != last->depth ? HAS_STACK : 0;
    parts |= sample->value_count ? HAS_VALUES : 0;
    parts |= sample->branch_count ? HAS_BRANCHES : 0;

    put_byte(out, (u8)parts);
    if (parts & HAS_CPU)
        put_number(out, sample->cpu);
    put_difference(out, (sample->time >> SAMPLE_TIME_SHIFT) - predicted_time(lane));
    if (parts & HAS_THREAD)
        put_number(out, sample->thread);
    if (parts & HAS_EVENT)
        put_byte(out, sample->event);
    if (parts & HAS_PERIOD)
        put_difference(out, sample->period - last->period);
    if (parts & HAS_KIND)
        put_number(out, (u64)sample->kernel_depth << 3 | sample->end);
    if (parts & HAS_STACK)
        encode_stack(encoder, out, sample, shared);
    if (parts & HAS_VALUES)
        encode_values(lane, out, sample);
    if (parts & HAS_BRANCHES)
        encode_branches(encoder, out, sample);

    advance_time(lane, sample->time >> SAMPLE_TIME_SHIFT);
    lane->last = *sample;
    lane->last.time = align_down(sample->time, BIT(SAMPLE_TIME_SHIFT));
}

bool sample_decoder_begin(struct sample_decoder *decoder, struct bytes payload)
{
    decoder->in = reader_over(payload);

    u8 first = get_byte(&decoder->in);
    if (first & PAYLOAD_AFRESH) {
        coder_reset(&decoder->coder);
        decoder->in_step = true;
    } else if (decoder->in.failed || first != decoder->next_ordinal) {
        decoder->in_step = false;
    }
    decoder->next_ordinal = (first + 1) & ORDINAL_MASK;
    return decoder->in_step;
}

static u64 get_at_most(struct reader *in, u64 limit)
{
    u64 number = get_number(in);

    if (number <= limit)
        return number;
    in->failed = true;
    return 0;
}

static u64 decode_address(struct sample_coder *coder, struct reader *in)
{
    u64 place = get_at_most(in, coder->dictionary_size);

    if (place)
        return coder->dictionary[place - 1];
    return coder->dictionary[remember(coder, coder->last_literal + get_difference(in))];
}

static void decode_stack(struct sample_coder *coder, struct coder_lane *lane, struct reader *in)
{
    u8 shape = get_byte(in);
    size_t dropped = shape >> 4, added = shape & SHAPE_ESCAPE;

    if (dropped == SHAPE_ESCAPE)
        dropped = get_at_most(in, SAMPLE_MAX_DEPTH);
    if (added == SHAPE_ESCAPE)
        added = get_at_most(in, SAMPLE_MAX_DEPTH);
    if (dropped > lane->last.depth || lane->last.depth - dropped + added > SAMPLE_MAX_DEPTH) {
        in->failed = true;
        return;
    }
    lane->last.depth = (u16)(lane->last.depth - dropped + added);

    u64 *leaf = lane_leaf(lane, lane->last.depth);
    while (added--)
        leaf[added] = decode_address(coder, in);
}

static u8 decode_values(struct coder_lane *lane, struct reader *in)
{
    size_t count = get_at_most(in, SAMPLE_MAX_VALUES);

    for (size_t i = 0; i < count; i++)
        lane->values[i] = value_before(lane, i) + get_difference(in);
    return (u8)count;
}

static u8 decode_branches(struct sample_decoder *decoder)
{
    struct reader *in = &decoder->in;
    size_t count = get_at_most(in, SAMPLE_MAX_BRANCHES);

    for (size_t i = 0; i < count; i++) {
        u64 to = decode_address(&decoder->coder, in);
        u64 from = decode_address(&decoder->coder, in);
        u64 details = get_at_most(in, UINT16_MAX << 1 | 1);

        decoder->branches[i] = (struct branch){from, to, (u16)(details >> 1), details & 1};
    }
    return (u8)count;
}

const struct sample *sample_decode(struct sample_decoder *decoder)
{
    struct sample_coder *coder = &decoder->coder;
    struct reader *in = &decoder->in;

    if (!decoder->in_step || in->next == in->end)
        return NULL;

    u8 parts = get_byte(in);
    u16 cpu = parts & HAS_CPU ? (u16)get_at_most(in, UINT8_MAX) : coder->cpu;
    struct coder_lane *lane = lane_of(coder, cpu);
    struct sample *sample = &lane->last;

    sample->cpu = cpu;
    advance_time(lane, (predicted_time(lane) + get_difference(in)) & TIME_MASK);
    if (parts & HAS_THREAD)
        sample->thread = (u32)get_at_most(in, UINT32_MAX);
    if (parts & HAS_EVENT)
        sample->event = get_byte(in);
    if (parts & HAS_PERIOD)
        sample->period += get_difference(in);
    if (parts & HAS_KIND) {
        u64 kind = get_at_most(in, SAMPLE_MAX_KERNEL_DEPTH << 3 | 7);

        sample->end = kind & 7;
        sample->kernel_depth = (u8)(kind >> 3);
    }
    if (parts & HAS_STACK)
        decode_stack(coder, lane, in);
    sample->value_count = parts & HAS_VALUES ? decode_values(lane, in) : 0;
    sample->branch_count = parts & HAS_BRANCHES ? decode_branches(decoder) : 0;
    sample->branches = decoder->branches;
    sample->frames = lane_leaf(lane, sample->depth);
    sample->values = lane->values;

    if (in->failed || sample->end >= STACK_WALK_END_COUNT || sample->kernel_depth > sample->depth)
        decoder->in_step = false;
    return decoder->in_step ? sample : NULL;
}
