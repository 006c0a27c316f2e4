#include "host/pack/image.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "host/trace/kernel_symbols.h"
#include "host/util/destination.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/progress.h"
#include "host/util/resource.h"
#include "lib/link/channel.h"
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

struct baking {
    struct baked *baked;
    const struct job *job;
};

static void bake_timeless(void *context, u8 type, struct bytes payload)
{
    const struct baking *baking = context;
    struct file_message file;

    if (message_decode(&file_layout, &(struct frame){.type = type, .payload = payload}, &file)) {
        if (!job_packed_file(baking->job, file.path)->keeps_date)
            file.modified = BAKED_FILE_DATE;
        file.user_id = file.group_id = 0;
        bake_message(baking->baked, &file_layout, &file);
    } else {
        bake_frame(baking->baked, type, payload);
    }
}

/* The cache gets them too, for a log that is pulled after an upgrade and without --image. */
static void bake_kernel_symbols(struct baked *baked)
{
    struct buffer pack = kernel_pack_make();

    kernel_pack_keep(bytes_of_buffer(&pack));
    for (size_t at = 0; at < pack.size; at += SERIAL_PAYLOAD_SIZE)
        bake_frame(baked, MSG_KERNEL_SYMBOLS,
                   (struct bytes){pack.data + at, MIN(pack.size - at, SERIAL_PAYLOAD_SIZE)});
    free(pack.data);
}

void image_bake_job(struct baked *jobs, const struct job *job)
{
    job_send(job,
             &(struct frame_sink){bake_timeless, &(struct baking){jobs, job}, FRAME_MAX_PAYLOAD});
}

struct buffer image_for_jobs(const struct link_setup_message *line, const struct baked *jobs)
{
    struct baked baked = {0};

    bake_message(&baked, &link_setup_layout, line);
    bake_kernel_symbols(&baked);
    bake_frames(&baked, bytes_of_buffer(&jobs->frames));

    struct buffer image = image_with_frames(&baked);
    free(baked.frames.data);
    return image;
}

struct buffer image_for_board(const struct link_setup_message *line, const struct job *job)
{
    struct baked jobs = {0};

    if (job)
        image_bake_job(&jobs, job);

    struct buffer image = image_for_jobs(line, &jobs);
    free(jobs.frames.data);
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
    PROGRESS_STEP("writing %s", path);
    char *target = realpath(path, NULL);
    struct destination image = destination_open(target ? target : path, false);

    fwrite(content.data, 1, content.size, image.file);
    destination_close(&image);
    free(target);
}
