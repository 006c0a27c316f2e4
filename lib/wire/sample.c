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
    struct coder_lane *lane = &coder->lanes[cpu % CODER_LANES];

    coder->cpu = cpu;
    __asm__("" : "+r"(lane)); /* or GCC multiplies again for each field */
    return lane;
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

/* The room for a sample is known beforehand, so these check nothing. Each returns the new end. */
static ALWAYS_INLINE u8 *add_number(u8 *out, u64 number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (u8)(number | 0x80);
    *out = (u8)number;
    return out + 1;
}

static ALWAYS_INLINE u8 *add_difference(u8 *out, u64 difference)
{
    return add_number(out, difference << 1 ^ -(difference >> 63));
}

/* The same as add_number(), for a place in the dictionary. Most take two bytes, and none more. */
static ALWAYS_INLINE u8 *add_place(u8 *out, unsigned place)
{
    if (unlikely(place < 0x80))
        return add_number(out, place);
    out[0] = (u8)(place | 0x80);
    out[1] = (u8)(place >> 7);
    return out + 2;
}

static ALWAYS_INLINE u8 *add_address(struct sample_encoder *encoder, u8 *out, u64 address)
{
    struct sample_coder *coder = &encoder->coder;
    u16 *guess = &encoder->by_hash[address * 0x9e3779b97f4a7c15 >> (64 - CODER_HASH_BITS)];

    if (likely(*guess < coder->dictionary_size && coder->dictionary[*guess] == address))
        return add_place(out, *guess + 1U);
    out = add_number(out, 0);
    out = add_difference(out, address - coder->last_literal);
    *guess = (u16)remember(coder, address);
    return out;
}

static size_t shared_root_depth(struct coder_lane *lane, const struct sample *sample)
{
    size_t limit = MIN(lane->last.depth, sample->depth), left = limit;
    const u64 *old = lane_leaf(lane, limit), *new = sample->frames + sample->depth - limit;

    while (left && old[left - 1] == new[left - 1])
        left--;
    return limit - left;
}

static u8 *add_stack(struct sample_encoder *encoder, struct coder_lane *lane, u8 *out,
                     const struct sample *sample, size_t shared)
{
    size_t dropped = lane->last.depth - shared, added = sample->depth - shared;
    const u64 *frames = sample->frames;
    u64 *leaf = lane_leaf(lane, sample->depth);

    lane->last.depth = sample->depth;
    *out++ = (u8)(MIN(dropped, SHAPE_ESCAPE) << 4 | MIN(added, SHAPE_ESCAPE));
    if (dropped >= SHAPE_ESCAPE)
        out = add_number(out, dropped);
    if (added >= SHAPE_ESCAPE)
        out = add_number(out, added);
    while (added--) {
        leaf[added] = frames[added];
        out = add_address(encoder, out, leaf[added]);
    }
    return out;
}

static __attribute__((noinline)) u8 *add_values(struct coder_lane *lane, u8 *out,
                                                const struct sample *sample)
{
    *out++ = sample->value_count;
    for (size_t i = 0; i < sample->value_count; i++) {
        out = add_difference(out, sample->values[i] - value_before(lane, i));
        lane->values[i] = sample->values[i];
    }
    return out;
}

static __attribute__((noinline)) u8 *add_branches(struct sample_encoder *encoder, u8 *out,
                                                  const struct sample *sample)
{
    *out++ = sample->branch_count;
    for (size_t i = 0; i < sample->branch_count; i++) {
        const struct branch *branch = &sample->branches[i];

        out = add_address(encoder, out, branch->to);
        out = add_address(encoder, out, branch->from);
        out = add_number(out, (u64)branch->cycles << 1 | branch->mispredicted);
    }
    return out;
}

void sample_encode(struct sample_encoder *encoder, struct writer *writer,
                   const struct sample *sample)
{
    u8 parts = 0, *out = writer->next + 1;

    if (unlikely(sample->cpu != encoder->coder.cpu)) {
        parts |= HAS_CPU;
        out = add_number(out, sample->cpu);
    }

    struct coder_lane *lane = lane_of(&encoder->coder, sample->cpu);
    struct sample *last = &lane->last;
    u64 time = sample->time >> SAMPLE_TIME_SHIFT, surprise = time - predicted_time(lane);

    advance_time(lane, time);
    out = add_difference(out, surprise);
    if (unlikely(sample->thread != last->thread)) {
        parts |= HAS_THREAD;
        out = add_number(out, sample->thread);
        last->thread = sample->thread;
    }
    if (unlikely(sample->event != last->event)) {
        parts |= HAS_EVENT;
        *out++ = sample->event;
        last->event = sample->event;
    }
    if (unlikely(sample->period != last->period)) {
        parts |= HAS_PERIOD;
        out = add_difference(out, sample->period - last->period);
        last->period = sample->period;
    }
    if (unlikely(sample->end != last->end || sample->kernel_depth != last->kernel_depth)) {
        parts |= HAS_KIND;
        out = add_number(out, (u64)sample->kernel_depth << 3 | sample->end);
        last->end = sample->end;
        last->kernel_depth = sample->kernel_depth;
    }

    size_t shared = shared_root_depth(lane, sample);

    if (shared != sample->depth || shared != last->depth) {
        parts |= HAS_STACK;
        out = add_stack(encoder, lane, out, sample, shared);
    }
    if (sample->value_count) {
        parts |= HAS_VALUES;
        out = add_values(lane, out, sample);
    }
    last->value_count = sample->value_count;
    if (sample->branch_count) {
        parts |= HAS_BRANCHES;
        out = add_branches(encoder, out, sample);
    }
    *writer->next = parts;
    writer->next = out;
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
