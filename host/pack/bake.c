#include "host/pack/bake.h"

#include <unistd.h>

#include "host/util/encode.h"
#include "host/util/mapped_file.h"
#include "host/util/output.h"
#include "lib/string.h"

#define JOB_SECTION_NAME ".job\0\0\0"

#define DOS_PE_OFFSET         0x3c
#define PE_SIGNATURE          0x00004550
#define PE32_PLUS_MAGIC       0x20b
#define PROMISE_NX_COMPATIBLE 0x0100
#define SECTION_HOLDS_DATA    0x00000040
#define SECTION_READABLE      0x40000000

/* The COFF header, and the optional header as far as we need it. */
struct pe_header {
    u32 signature;
    u16 machine;
    u16 section_count;
    u32 time_stamp;
    u32 symbol_table;
    u32 symbol_count;
    u16 optional_size;
    u16 characteristics;

    u16 magic;
    u8 linker_version[2];
    u32 code_size;
    u32 data_size;
    u32 bss_size;
    u32 entry;
    u32 code_base;
    u64 image_base;
    u32 section_alignment;
    u32 file_alignment;
    u16 versions[8];
    u32 image_size;
    u32 headers_size;
    u32 checksum;
    u16 subsystem;
    u16 promises; /* DllCharacteristics */
} PACKED;

struct pe_section {
    char name[8];
    u32 size;
    u32 address;
    u32 file_size;
    u32 file_offset;
    u32 unused[3];
    u32 characteristics;
} PACKED;

/* Where the headers lie in a file. */
struct pe_places {
    size_t header;
    size_t sections;
    size_t sections_end;
};

void bake_frame(struct baked *baked, u8 type, struct bytes payload)
{
    struct frame frame = {
        .type = type, .from_host = true, .sequence = baked->count++, .payload = payload};

    frame_seal(&frame, buffer_extend(&baked->frames, payload.size + FRAME_OVERHEAD));
}

void bake_message(struct baked *baked, const struct message_layout *layout, const void *message)
{
    u8 payload[FRAME_MAX_PAYLOAD];

    bake_frame(baked, layout->type, encode_or_fail(layout, message, payload));
}

void bake_frames(struct baked *baked, struct bytes frames)
{
    for (struct frame frame; frame_find(&frames, true, &frame) == FRAME_FOUND;)
        bake_frame(baked, frame.type, frame.payload);
}

static bool locate_headers(struct bytes efi, struct pe_places *places)
{
    u32 offset;

    if (efi.size < DOS_PE_OFFSET + sizeof(offset) || memcmp(efi.data, "MZ", 2) != 0)
        return false;
    memcpy(&offset, efi.data + DOS_PE_OFFSET, sizeof(offset));
    if (offset + sizeof(struct pe_header) > efi.size)
        return false;

    const struct pe_header *header = (const void *)(efi.data + offset);
    places->header = offset;
    places->sections = offset + offsetof(struct pe_header, magic) + header->optional_size;
    places->sections_end = places->sections + header->section_count * sizeof(struct pe_section);
    return header->signature == PE_SIGNATURE && header->magic == PE32_PLUS_MAGIC &&
           places->sections_end <= efi.size;
}

/* Whatever follows the sections, such as COFF symbols, would upset a signature. */
static size_t end_of_sections(struct bytes efi, const struct pe_places *places)
{
    size_t end = 0;

    for (size_t at = places->sections; at < places->sections_end; at += sizeof(struct pe_section)) {
        const struct pe_section *section = (const void *)(efi.data + at);

        end = MAX(end, (size_t)section->file_offset + section->file_size);
    }
    return end;
}

static bool can_take_section(struct bytes efi, const struct pe_places *places)
{
    const struct pe_header *header = (const void *)(efi.data + places->header);
    size_t end = end_of_sections(efi, places);

    return places->sections_end + sizeof(struct pe_section) <= header->headers_size &&
           header->headers_size <= end && end <= efi.size && header->file_alignment &&
           header->file_alignment <= 64 * KIB;
}

static void pad_to(struct buffer *image, u64 alignment)
{
    size_t padding = align_up(image->size, alignment) - image->size;

    memset(buffer_extend(image, padding), 0, padding);
}

static void append_section(struct buffer *image, const struct pe_places *places,
                           struct bytes content)
{
    struct pe_header header;

    memcpy(&header, image->data + places->header, sizeof(header));
    pad_to(image, header.file_alignment);

    struct pe_section section = {
        .name = JOB_SECTION_NAME,
        .size = (u32)content.size,
        .address = (u32)align_up(header.image_size, header.section_alignment),
        .file_size = (u32)align_up(content.size, header.file_alignment),
        .file_offset = (u32)image->size,
        .characteristics = SECTION_HOLDS_DATA | SECTION_READABLE,
    };
    buffer_append(image, content.data, content.size);
    pad_to(image, header.file_alignment);

    header.section_count++;
    header.data_size += section.file_size;
    header.image_size = (u32)align_up(section.address + content.size, header.section_alignment);
    header.promises |= PROMISE_NX_COMPATIBLE; /* the kernel runs on its own page tables */
    header.time_stamp = header.symbol_table = header.symbol_count = 0;
    header.checksum = 0; /* UEFI does not check it, and signing sets it */
    memcpy(image->data + places->header, &header, sizeof(header));
    memcpy(image->data + places->sections_end, &section, sizeof(section));
}

struct buffer bake_image(struct bytes efi, struct bytes frames)
{
    struct buffer image = {0};
    struct pe_places places;

    if (!locate_headers(efi, &places) || !can_take_section(efi, &places))
        fail("baretrace.efi is damaged; build or install baretrace again");
    if (frames.size > MAX_BAKED_SIZE)
        fail("the job's files take %zu MiB, and an image holds %zu MiB; pack fewer of them",
             (size_t)(frames.size / MIB), (size_t)(MAX_BAKED_SIZE / MIB));
    buffer_append(&image, efi.data, end_of_sections(efi, &places));
    if (frames.size)
        append_section(&image, &places, frames);
    return image;
}

int bake_loaded_file(struct bytes image)
{
    struct pe_places places;

    if (!locate_headers(image, &places) || end_of_sections(image, &places) > image.size)
        fail("baretrace.efi is damaged; build or install baretrace again");

    const struct pe_header *header = (const void *)(image.data + places.header);
    int file =
        memory_file("image", (struct bytes){image.data, places.sections_end}, header->image_size);

    for (size_t at = places.sections; at < places.sections_end; at += sizeof(struct pe_section)) {
        const struct pe_section *section = (const void *)(image.data + at);
        struct bytes content = {image.data + section->file_offset,
                                MIN(section->size, section->file_size)};

        if (lseek(file, section->address, SEEK_SET) < 0 || !write_all(file, content))
            fail("cannot hold the image in memory: %m");
    }
    return file;
}
