#include "lib/link/text.h"

#include "lib/string.h"

#define OPENS_FRAME  '{'
#define OPENS_LINE   '('
#define CLOSES_LINE  '}'
#define ASCII_ESCAPE 0x1b
#define ASCII_MASK   0x7f
#define DIGIT_BITS   6
#define DIGIT_MASK   0x3f

static const u8 digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static u8 *put_digits(const u8 *data, size_t size, u8 *out)
{
    u32 bits = 0;
    unsigned count = 0;

    for (size_t i = 0; i < size; i++) {
        bits = bits << 8 | data[i];
        for (count += 8; count >= DIGIT_BITS; count -= DIGIT_BITS)
            *out++ = digits[bits >> (count - DIGIT_BITS) & DIGIT_MASK];
    }
    if (count)
        *out++ = digits[bits << (DIGIT_BITS - count) & DIGIT_MASK];
    return out;
}

size_t text_encode(struct bytes sealed, u8 *out)
{
    u8 *next = out;

    for (size_t done = 0; done < sealed.size; done += TEXT_LINE_BYTES) {
        *next++ = done ? OPENS_LINE : OPENS_FRAME;
        next = put_digits(sealed.data + done, MIN(sealed.size - done, TEXT_LINE_BYTES), next);
        *next++ = CLOSES_LINE;
        *next++ = '\r';
        *next++ = '\n';
    }
    return (size_t)(next - out);
}

static int digit_value(u8 byte)
{
    if (byte >= 'A' && byte <= 'Z')
        return byte - 'A';
    if (byte >= 'a' && byte <= 'z')
        return byte - 'a' + 26;
    if (byte >= '0' && byte <= '9')
        return byte - '0' + 52;
    if (byte == '+')
        return 62;
    return byte == '/' ? 63 : -1;
}

/* Control characters, which include the other half of UTF-16, and ECMA-48 escape sequences. */
static bool is_terminal_control(struct text_decoder *decoder, u8 byte)
{
    if (byte < ' ') {
        if (byte == ASCII_ESCAPE)
            decoder->escape = ESCAPE_BEGUN;
        else if (byte == '\n')
            decoder->escape = ESCAPE_NONE;
        return true;
    }
    if (decoder->escape == ESCAPE_NONE)
        return false;
    if (decoder->escape == ESCAPE_BEGUN && byte == '[')
        decoder->escape = ESCAPE_CONTROL_SEQUENCE;
    else if (byte >= (decoder->escape == ESCAPE_BEGUN ? '0' : '@'))
        decoder->escape = ESCAPE_NONE;
    return true;
}

static void take_digit(struct text_decoder *decoder, u8 byte)
{
    int value = digit_value(byte);

    if (value < 0 || decoder->line_size == TEXT_LINE_BYTES) {
        decoder->in_line = false;
        return;
    }
    decoder->bits = decoder->bits << DIGIT_BITS | (u32)value;
    decoder->bit_count += DIGIT_BITS;
    if (decoder->bit_count >= 8) {
        decoder->bit_count -= 8;
        decoder->line[decoder->line_size++] = (u8)(decoder->bits >> decoder->bit_count);
    }
}

static enum frame_search close_line(struct text_decoder *decoder, struct frame *frame)
{
    decoder->in_line = false;
    if (decoder->starts_frame && decoder->line_size < FRAME_OVERHEAD)
        return FRAME_NEED_MORE; /* a logger's word in braces */
    if (decoder->starts_frame)
        decoder->frame_size = 0;
    else if (!decoder->frame_size)
        return FRAME_NEED_MORE;
    memcpy(decoder->frame + decoder->frame_size, decoder->line, decoder->line_size);
    decoder->frame_size += decoder->line_size;

    struct bytes rest = {decoder->frame, decoder->frame_size};
    enum frame_search result = frame_find(&rest, false, frame);

    /* Whole or damaged, it is over once the search has moved off its first byte. */
    if (rest.data != decoder->frame)
        decoder->frame_size = 0;
    if (result != FRAME_NEED_MORE && frame->payload.data != decoder->frame + FRAME_HEADER_SIZE)
        return FRAME_NEED_MORE;
    return result;
}

enum frame_search text_decode(struct text_decoder *decoder, u8 byte, struct frame *frame)
{
    byte &= ASCII_MASK; /* the eighth bit may be parity */
    if (is_terminal_control(decoder, byte))
        return FRAME_NEED_MORE;
    if (byte == OPENS_FRAME || byte == OPENS_LINE) {
        decoder->in_line = true;
        decoder->starts_frame = byte == OPENS_FRAME;
        decoder->line_size = 0;
        decoder->bit_count = 0;
    } else if (decoder->in_line) {
        if (byte == CLOSES_LINE)
            return close_line(decoder, frame);
        take_digit(decoder, byte);
    }
    return FRAME_NEED_MORE;
}
