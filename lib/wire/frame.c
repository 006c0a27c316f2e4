#include "lib/wire/frame.h"

#include "lib/crc32.h"
#include "lib/string.h"

#define MAGIC_FIRST    0xb7
#define MAGIC_SECOND   0x54
#define TYPE_FROM_HOST 0x80

struct header {
    u8 magic[2];
    u8 version;
    u8 type;
    u32 run;
    u32 sequence;
    u16 length;
    u16 check; /* without it, a damaged length would hold up the frames behind it */
} PACKED;

_Static_assert(sizeof(struct header) == FRAME_HEADER_SIZE, "the header has no padding");

static u16 header_check(const struct header *header)
{
    return (u16)crc32_of((const u8 *)header, offsetof(struct header, check));
}

size_t frame_seal(const struct frame *frame, u8 *out)
{
    return frame_seal_as(FORMAT_VERSION, frame, out);
}

size_t frame_seal_as(u8 version, const struct frame *frame, u8 *out)
{
    struct header header = {
        .magic = {MAGIC_FIRST, MAGIC_SECOND},
        .version = version,
        .type = (u8)(frame->type | (frame->from_host ? TYPE_FROM_HOST : 0)),
        .run = frame->run,
        .sequence = frame->sequence,
        .length = (u16)frame->payload.size,
    };
    size_t covered = sizeof(header) + frame->payload.size;

    header.check = header_check(&header);
    if (frame->payload.size && frame->payload.data != out + sizeof(header))
        memmove(out + sizeof(header), frame->payload.data, frame->payload.size);
    memcpy(out, &header, sizeof(header));

    u32 crc = crc32_of(out, covered);
    memcpy(out + covered, &crc, sizeof(crc));
    return covered + sizeof(crc);
}

static bool header_is_sound(const struct header *header)
{
    return header->magic[1] == MAGIC_SECOND && header->version != 0 &&
           header->length <= FRAME_MAX_PAYLOAD && header->check == header_check(header);
}

static bool crc_matches(const u8 *start, size_t covered)
{
    u32 stored;

    memcpy(&stored, start + covered, sizeof(stored));
    return stored == crc32_of(start, covered);
}

static void consume(struct bytes *input, size_t size)
{
    input->data += size;
    input->size -= size;
}

enum frame_search frame_find(struct bytes *input, bool at_end, struct frame *frame)
{
    for (; input->size; consume(input, 1)) {
        struct header header;

        if (input->data[0] != MAGIC_FIRST)
            continue;
        if (input->size < sizeof(header))
            break;
        memcpy(&header, input->data, sizeof(header));
        if (!header_is_sound(&header))
            continue;

        size_t size = (size_t)header.length + FRAME_OVERHEAD;
        if (size > input->size && !at_end)
            break;
        if (size > input->size || !crc_matches(input->data, sizeof(header) + header.length))
            continue;

        *frame = (struct frame){
            .version = header.version,
            .type = header.type & (u8)~TYPE_FROM_HOST,
            .from_host = header.type & TYPE_FROM_HOST,
            .run = header.run,
            .sequence = header.sequence,
            .payload = {input->data + sizeof(header), header.length},
        };
        consume(input, size);
        return header.version > FORMAT_VERSION ? FRAME_NEWER_VERSION : FRAME_FOUND;
    }
    return FRAME_NEED_MORE;
}
