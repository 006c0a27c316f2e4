#include "host/elf/inflate.h"

#include <elf.h>
#include <endian.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "lib/string.h"

/* Deflate does no better. What claims to is forged, and must not be allocated. */
#define MAX_COMPRESSION_RATIO 1032

#define COMPRESSION_ZSTD 2 /* ELFCOMPRESS_ZSTD, which libelf knows only from 0.189 */
#define XZ_STEP          65536
#define XZ_MEMORY_LIMIT  (256 << 20)

static bool inflate_after(size_t header_size, struct bytes packed, u32 format, u64 size,
                          struct buffer *out)
{
    const u8 *data = packed.data + header_size;
    size_t data_size = packed.size - header_size;
    uLongf done = size;

    if (!size || size / MAX_COMPRESSION_RATIO > data_size)
        return false;

    u8 *room = buffer_extend(out, size);
    if (format == COMPRESSION_ZSTD)
        return ZSTD_decompress(room, size, data, data_size) == size;
    return format == ELFCOMPRESS_ZLIB && uncompress(room, &done, data, data_size) == Z_OK &&
           done == size;
}

bool inflate_section(struct bytes packed, struct buffer *out)
{
    Elf64_Chdr header;

    if (packed.size < sizeof(header))
        return false;
    memcpy(&header, packed.data, sizeof(header));
    return inflate_after(sizeof(header), packed, header.ch_type, header.ch_size, out);
}

bool inflate_legacy_section(struct bytes packed, struct buffer *out)
{
    struct PACKED {
        char magic[4];
        u64 big_endian_size;
    } header;

    if (packed.size < sizeof(header))
        return false;
    memcpy(&header, packed.data, sizeof(header));
    return inflate_after(sizeof(header), packed, ELFCOMPRESS_ZLIB, be64toh(header.big_endian_size),
                         out);
}

bool inflate_xz(struct bytes packed, struct buffer *out)
{
    lzma_stream stream = {.next_in = packed.data, .avail_in = packed.size};
    lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);

    while (status == LZMA_OK && stream.total_out / MAX_COMPRESSION_RATIO <= packed.size) {
        stream.next_out = buffer_extend(out, XZ_STEP);
        stream.avail_out = XZ_STEP;
        status = lzma_code(&stream, LZMA_FINISH);
        out->size -= stream.avail_out;
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END;
}
