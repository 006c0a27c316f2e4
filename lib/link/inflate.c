#include "lib/link/inflate.h"

#include "lib/string.h"

enum block_kind {
    BLOCK_STORED,
    BLOCK_FIXED,
    BLOCK_DYNAMIC,
};

#define END_OF_BLOCK    256
#define LONGEST_MATCH   285 /* the symbol that stands for MAX_MATCH alone */
#define MIN_MATCH       3
#define MAX_MATCH       258
#define SYMBOL_COUNT    288
#define DISTANCE_COUNT  32
#define LAST_DISTANCE   29
#define LENGTH_CODES    19
#define REPEAT_LAST     16
#define REPEAT_ZERO     17
#define ENTRY_SIZE_BITS 4

struct inflater {
    struct bytes input;
    u64 bits;
    unsigned bit_count;
    bool failed;
    u8 *out;
    size_t size, capacity;
};

/* Past the end of the input, bits read as zero; only taking them is an error. */
static unsigned peek(struct inflater *state, unsigned count)
{
    for (; state->bit_count < count && state->input.size; state->input.size--) {
        state->bits |= (u64)*state->input.data++ << state->bit_count;
        state->bit_count += 8;
    }
    return (unsigned)(state->bits & (BIT(count) - 1));
}

static unsigned take(struct inflater *state, unsigned count)
{
    unsigned value = peek(state, count);

    state->failed |= count > state->bit_count;
    state->bit_count -= MIN(count, state->bit_count);
    state->bits >>= count;
    return value;
}

static unsigned take_symbol(struct inflater *state, const struct huffman_table *table)
{
    unsigned entry = table->entries[peek(state, table->bits)];

    state->failed |= !entry;
    take(state, entry % BIT(ENTRY_SIZE_BITS));
    return entry >> ENTRY_SIZE_BITS;
}

static unsigned reversed(unsigned code, unsigned length)
{
    unsigned result = 0;

    for (; length; length--, code >>= 1)
        result = result << 1 | (code & 1);
    return result;
}

/* Codes are handed out in order of length, then of symbol. False if they run out. */
static bool build_table(struct huffman_table *table, const u8 *lengths, unsigned count)
{
    unsigned code = 0;

    table->bits = 0;
    for (unsigned symbol = 0; symbol < count; symbol++)
        table->bits = MAX(table->bits, lengths[symbol]);
    memset(table->entries, 0, sizeof(u16) << table->bits);
    for (unsigned length = 1; length <= table->bits; length++, code <<= 1) {
        for (unsigned symbol = 0; symbol < count; symbol++) {
            if (lengths[symbol] != length)
                continue;
            if (code >> length)
                return false;
            for (u64 at = reversed(code++, length); at < BIT(table->bits); at += BIT(length))
                table->entries[at] = (u16)(symbol << ENTRY_SIZE_BITS | length);
        }
    }
    return true;
}

static bool build_fixed_tables(struct inflate_tables *tables)
{
    u8 lengths[SYMBOL_COUNT], distances[DISTANCE_COUNT];

    for (unsigned symbol = 0; symbol < SYMBOL_COUNT; symbol++)
        lengths[symbol] = symbol < 144 ? 8 : symbol < 256 ? 9 : symbol < 280 ? 7 : 8;
    memset(distances, 5, sizeof(distances));
    return build_table(&tables->symbols, lengths, SYMBOL_COUNT) &&
           build_table(&tables->distances, distances, DISTANCE_COUNT);
}

static bool read_lengths(struct inflater *state, const struct huffman_table *table, u8 *lengths,
                         unsigned count)
{
    for (unsigned done = 0; done < count && !state->failed;) {
        unsigned length = take_symbol(state, table), repeats = 1;

        if (length == REPEAT_LAST) {
            if (!done)
                return false;
            length = lengths[done - 1];
            repeats = 3 + take(state, 2);
        } else if (length > REPEAT_LAST) {
            repeats = length == REPEAT_ZERO ? 3 + take(state, 3) : 11 + take(state, 7);
            length = 0;
        }
        if (repeats > count - done)
            return false;
        memset(lengths + done, (int)length, repeats);
        done += repeats;
    }
    return !state->failed;
}

static bool read_dynamic_tables(struct inflater *state, struct inflate_tables *tables)
{
    static const u8 order[LENGTH_CODES] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                           11, 4,  12, 3, 13, 2, 14, 1, 15};
    u8 lengths[SYMBOL_COUNT + DISTANCE_COUNT] = {0};
    unsigned symbols = END_OF_BLOCK + 1 + take(state, 5);
    unsigned distances = 1 + take(state, 5);
    unsigned length_codes = 4 + take(state, 4);

    for (unsigned i = 0; i < length_codes; i++)
        lengths[order[i]] = (u8)take(state, 3);
    return build_table(&tables->symbols, lengths, LENGTH_CODES) &&
           read_lengths(state, &tables->symbols, lengths, symbols + distances) &&
           build_table(&tables->symbols, lengths, symbols) &&
           build_table(&tables->distances, lengths + symbols, distances);
}

/* Lengths and distances share a form: after the first two groups, each group doubles its range. */
static size_t take_amount(struct inflater *state, unsigned code, unsigned group_size)
{
    if (code < 2 * group_size)
        return code;

    unsigned extra_bits = code / group_size - 1;
    return ((size_t)(group_size + code % group_size) << extra_bits) + take(state, extra_bits);
}

static bool copy_match(struct inflater *state, const struct inflate_tables *tables, unsigned symbol)
{
    size_t length = symbol == LONGEST_MATCH
                        ? MAX_MATCH
                        : MIN_MATCH + take_amount(state, symbol - END_OF_BLOCK - 1, 4);
    unsigned code = take_symbol(state, &tables->distances);
    size_t distance = 1 + take_amount(state, code, 2);

    if (symbol > LONGEST_MATCH || code > LAST_DISTANCE || distance > state->size ||
        length > state->capacity - state->size)
        return false;
    for (; length; length--, state->size++)
        state->out[state->size] = state->out[state->size - distance];
    return true;
}

static bool put_literal(struct inflater *state, unsigned byte)
{
    if (state->size == state->capacity)
        return false;
    state->out[state->size++] = (u8)byte;
    return true;
}

static bool read_coded(struct inflater *state, const struct inflate_tables *tables)
{
    while (!state->failed) {
        unsigned symbol = take_symbol(state, &tables->symbols);

        if (symbol == END_OF_BLOCK)
            return true;
        if (symbol < END_OF_BLOCK ? !put_literal(state, symbol)
                                  : !copy_match(state, tables, symbol))
            return false;
    }
    return false;
}

static bool read_stored(struct inflater *state)
{
    take(state, state->bit_count % 8);

    unsigned size = take(state, 16);
    if (take(state, 16) != (u16)~size)
        return false;
    for (; size; size--)
        if (!put_literal(state, take(state, 8)))
            return false;
    return true;
}

static bool read_block(struct inflater *state, struct inflate_tables *tables)
{
    switch (take(state, 2)) {
    case BLOCK_STORED:
        return read_stored(state);
    case BLOCK_FIXED:
        return build_fixed_tables(tables) && read_coded(state, tables);
    case BLOCK_DYNAMIC:
        return read_dynamic_tables(state, tables) && read_coded(state, tables);
    default:
        return false;
    }
}

size_t inflate_bytes(struct inflate_tables *tables, struct bytes input, u8 *out, size_t capacity)
{
    struct inflater state = {.input = input, .out = out, .capacity = capacity};

    for (bool is_last = false; !is_last;) {
        is_last = take(&state, 1);
        if (!read_block(&state, tables) || state.failed)
            return 0;
    }
    return state.size;
}
