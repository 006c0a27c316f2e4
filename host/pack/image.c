#include "host/pack/image.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/output.h"
#include "host/util/resource.h"
#include "host/util/signals.h"
#include "lib/string.h"
#include "lib/wire/files.h"

/* The start of 2000. Some programs, such as gzip, object to a date of 0. */
#define BAKED_FILE_DATE (946684800 * NS_PER_SECOND)

struct buffer image_with_frames(const struct baked *baked)
{
    char *path = resource_path("baretrace.efi");
    struct bytes efi;

    if (!map_file(path, &efi))
        fail("cannot read %s: %m", path);

    struct buffer image = bake_image(efi, bytes_of_buffer(&baked->frames));
    unmap_file(efi);
    free(path);
    return image;
}

static void bake_timeless(void *baked, u8 type, struct bytes payload)
{
    struct file_message file;

    if (message_decode(&file_layout, &(struct frame){.type = type, .payload = payload}, &file)) {
        file.modified = BAKED_FILE_DATE;
        file.user_id = file.group_id = 0;
        bake_message(baked, &file_layout, &file);
    } else {
        bake_frame(baked, type, payload);
    }
}

struct buffer image_for_board(const struct link_setup_message *line, const struct job *job)
{
    struct baked baked = {0};

    bake_message(&baked, &link_setup_layout, line);
    if (job)
        job_send(job, &(struct frame_sink){bake_timeless, &baked, FRAME_MAX_PAYLOAD});

    struct buffer image = image_with_frames(&baked);
    free(baked.frames.data);
    return image;
}

void image_check_path(const char *path)
{
    struct stat status;

    if (!stat(path, &status) && !S_ISREG(status.st_mode))
        fail("-o %s: that is not a regular file; write an image file, then copy it with dd", path);
}

void image_write(const char *path, struct bytes content)
{
    char *existing = realpath(path, NULL);
    const char *target = existing ? existing : path;
    char *temporary = xprintf("%s.%d.new", target, getpid());

    signals_catch();
    int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    if (file < 0)
        fail_to_write(path);
    if (!write_all(file, content) || close(file) || rename(temporary, target)) {
        int error = errno;

        unlink(temporary);
        errno = error;
        fail_to_write(path);
    }
    free(temporary);
    free(existing);
}

/* A fresh FAT keeps the .efi file in one piece, so the frames are found as on any other line. */
static struct {
    struct bytes image;
    struct map places; /* by content hash: how much of the image is left after its MSG_FILE */
    struct map sizes;
    struct buffer content;
} opened;

static struct bytes hash_bytes(const struct content_hash *hash)
{
    return (struct bytes){hash->bytes, sizeof(hash->bytes)};
}

static struct bytes find_in_image(void *context, const struct content_hash *hash)
{
    size_t left = map_get_of_bytes(&opened.places, hash_bytes(hash)).number;
    size_t size = map_get_of_bytes(&opened.sizes, hash_bytes(hash)).number;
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
    struct file_message file;
    struct frame frame;

    if (!map_file(path, &opened.image))
        fail("--image %s: %m", path);
    for (struct bytes rest = opened.image; frame_find(&rest, true, &frame) == FRAME_FOUND;) {
        if (message_decode(&file_layout, &frame, &file) && file.content == CONTENT_FOLLOWS &&
            file.size && rest.size) {
            map_slot_of_bytes(&opened.places, file.hash)->number = rest.size;
            map_slot_of_bytes(&opened.sizes, file.hash)->number = file.size;
        }
    }
    if (!opened.places.count)
        fail("--image %s holds no program; name the file that `baretrace image -- PROG` wrote",
             path);
    return (struct file_source){find_in_image, NULL};
}
