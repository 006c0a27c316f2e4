#include "host/pack/image_files.h"

#include "host/trace/kernel_symbols.h"
#include "host/util/compression.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "lib/link/messages.h"
#include "lib/wire/files.h"

/* A fresh FAT keeps the .efi file in one piece, so the frames are found as on any other line. */
static struct {
    struct bytes image;
    struct map places; /* by content hash: how much of the image is left after its MSG_FILE */
    struct map sizes;
    struct buffer content;
} opened;

static struct bytes find_in_image(void *context, const struct content_hash *hash)
{
    size_t left = map_get_of_bytes(&opened.places, bytes_of_hash(hash)).number;
    size_t size = map_get_of_bytes(&opened.sizes, bytes_of_hash(hash)).number;
    struct bytes rest = {opened.image.data + opened.image.size - left, left};
    struct file_data_message piece;
    struct frame frame;

    (void)context;
    opened.content.size = 0;
    while (opened.content.size < size && frame_find(&rest, true, &frame) == FRAME_FOUND &&
           message_decode(&file_data_layout, &frame, &piece))
        buffer_append(&opened.content, piece.data.data, piece.data.size);
    return bytes_of_buffer(&opened.content);
}

struct file_source image_files(const char *path)
{
    struct buffer kernel_pack = {0};
    struct file_message file;
    struct frame frame;

    if (!snapshot_file(path, &opened.image))
        fail("--image %s: %m", path);
    refuse_compressed(path, opened.image);
    for (struct bytes rest = opened.image; frame_find(&rest, true, &frame) == FRAME_FOUND;) {
        if (frame.type == MSG_KERNEL_SYMBOLS)
            buffer_append(&kernel_pack, frame.payload.data, frame.payload.size);
        if (message_decode(&file_layout, &frame, &file) && file.content == CONTENT_FOLLOWS &&
            file.size && rest.size) {
            map_slot_of_bytes(&opened.places, file.hash)->number = rest.size;
            map_slot_of_bytes(&opened.sizes, file.hash)->number = file.size;
        }
    }
    if (!kernel_pack_keep(bytes_of_buffer(&kernel_pack)) && !opened.places.count)
        fail("--image %s holds no symbols; name the file that `baretrace image` wrote", path);
    free(kernel_pack.data);
    return (struct file_source){find_in_image, NULL};
}
