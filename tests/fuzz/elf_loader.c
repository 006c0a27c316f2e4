/* Whatever the kernel's ELF reader accepts must be safe to map. */
#include <stdlib.h>
#include <string.h>

#include "arch/paging.h"
#include "core/linux/elf_image.h"
#include "tests/fuzz/fuzz.h"

static bool read_bytes(const void *file, u64 offset, void *to, size_t size)
{
    const struct bytes *bytes = file;

    return offset <= bytes->size && size <= bytes->size - offset &&
           memcpy(to, bytes->data + offset, size);
}

static bool is_safe(const struct elf_image *image, const struct elf_segment *segment, u64 file_size)
{
    return segment->address >= image->start && segment->size <= image->end - segment->address &&
           segment->file_size <= segment->size &&
           segment->address % PAGE_SIZE == segment->offset % PAGE_SIZE &&
           (!segment->file_size ||
            (segment->offset <= file_size && segment->file_size <= file_size - segment->offset));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    struct elf_image image;

    if (elf_image_read(&image, read_bytes, &(struct bytes){data, size}, size))
        return 0;
    if (image.start >= image.end || image.end > USER_END || image.interpreter_size > PAGE_SIZE)
        abort();
    for (size_t i = 0; i < image.segment_count; i++) {
        if (!is_safe(&image, &image.segments[i], size))
            abort();
    }
    return 0;
}
