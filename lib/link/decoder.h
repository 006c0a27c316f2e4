/* The console decoder: finds frames, binary or text, in whatever comes down a line. */
#pragma once

#include "lib/link/text.h"

#define DECODER_BUFFER_SIZE (8 * FRAME_MAX_SIZE)

/* A zeroed one is ready for use. */
struct decoder {
    size_t start, end;
    size_t noise_end; /* no binary frame starts before this */
    bool was_text;    /* the last frame found */
    struct text_decoder text;
    u8 buffer[DECODER_BUFFER_SIZE];
};

/* Where the next bytes go. There is room once decoder_next() has asked for more. */
u8 *decoder_room(struct decoder *decoder, size_t *size);
void decoder_filled(struct decoder *decoder, size_t size);

/*
 * The next frame, valid until the next call. With `gives_up`, an unfinished binary frame counts as
 * noise, so that the frames behind it come out.
 */
enum frame_search decoder_next(struct decoder *decoder, bool gives_up, struct frame *frame);
