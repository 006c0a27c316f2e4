#include "lib/link/decoder.h"

#include "lib/string.h"

u8 *decoder_room(struct decoder *decoder, size_t *size)
{
    if (decoder->start) {
        memmove(decoder->buffer, decoder->buffer + decoder->start, decoder->end - decoder->start);
        decoder->noise_end -= MIN(decoder->noise_end, decoder->start);
        decoder->end -= decoder->start;
        decoder->start = 0;
    }
    *size = sizeof(decoder->buffer) - decoder->end;
    return decoder->buffer + decoder->end;
}

void decoder_filled(struct decoder *decoder, size_t size)
{
    decoder->end += size;
}

/* Text is looked for only between binary frames, whose payload might itself be a console log. */
static enum frame_search search_noise(struct decoder *decoder, struct frame *frame)
{
    enum frame_search result = FRAME_NEED_MORE;

    while (result == FRAME_NEED_MORE && decoder->start < decoder->noise_end)
        result = text_decode(&decoder->text, decoder->buffer[decoder->start++], frame);
    return result;
}

enum frame_search decoder_next(struct decoder *decoder, bool gives_up, struct frame *frame)
{
    for (;;) {
        enum frame_search result = search_noise(decoder, frame);

        if (result != FRAME_NEED_MORE) {
            decoder->was_text = true;
            return result;
        }

        struct bytes rest = {decoder->buffer + decoder->start, decoder->end - decoder->start};
        result = frame_find(&rest, gives_up, frame);
        if (result != FRAME_NEED_MORE)
            decoder->noise_end =
                (size_t)(frame->payload.data - decoder->buffer) - FRAME_HEADER_SIZE;
        else
            decoder->noise_end = decoder->end - (gives_up ? 0 : rest.size);
        if (decoder->noise_end > decoder->start)
            continue;

        if (result != FRAME_NEED_MORE)
            decoder->was_text = false;
        decoder->start = decoder->end - rest.size;
        return result;
    }
}
