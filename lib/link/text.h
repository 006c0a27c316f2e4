/*
 * Frames as lines of base64, for consoles that are not 8-bit clean. A frame's first line is
 * "{...}" and each further one "(...}", so that whatever a logger adds around them is passed over.
 */
#pragma once

#include "lib/wire/frame.h"

#define TEXT_LINE_BYTES 57
#define TEXT_LINE_SIZE  80 /* with its brackets, CR and LF */
#define TEXT_MAX_SIZE   ((FRAME_MAX_SIZE / TEXT_LINE_BYTES + 1) * TEXT_LINE_SIZE)

/* Writes at most TEXT_MAX_SIZE bytes for a sealed frame, and returns how many. */
size_t text_encode(struct bytes sealed, u8 *out);

enum text_escape {
    ESCAPE_NONE,
    ESCAPE_BEGUN,
    ESCAPE_CONTROL_SEQUENCE,
};

/* A zeroed one is ready for use. */
struct text_decoder {
    enum text_escape escape;
    bool in_line;
    bool starts_frame;
    u8 bit_count;
    u32 bits;
    size_t line_size;
    size_t frame_size;
    u8 line[TEXT_LINE_BYTES];
    u8 frame[FRAME_MAX_SIZE + TEXT_LINE_BYTES];
};

/* Takes one byte from the console. A frame that it completes is valid until the next call. */
enum frame_search text_decode(struct text_decoder *decoder, u8 byte, struct frame *frame);
