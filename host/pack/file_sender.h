/* One host file as frames: its MSG_FILE, then its content and unwind table a piece at a time. */
#pragma once

#include "host/pack/job.h"
#include "lib/wire/files.h"

struct host_file {
    int folder; /* with `name`, as for openat() */
    const char *name;
    const char *path; /* as the program will know it */
};

/* Set the first two members. */
struct file_sender {
    const struct job *job;
    const struct frame_sink *sink;
    struct bytes content;
    struct buffer table;
    size_t sent; /* of the content and the table together */
};

/*
 * Sends the MSG_FILE and returns its kind. A link is not followed. What we may not read, and
 * anything but a file, folder or link, is FILE_REFUSED.
 */
enum file_kind file_sender_start(struct file_sender *sender, struct host_file file,
                                 bool with_content);

/* The same for a file that was not asked for. Sends nothing if it is code, or cannot be read. */
void file_sender_start_ahead(struct file_sender *sender, struct host_file file);

/* The same for code that the program wrote, which the kernel has: only the table will follow. */
void file_sender_start_written(struct file_sender *sender, const char *path, struct bytes content);

/* Sends the next piece. False, with everything released, once there is none. */
bool file_sender_step(struct file_sender *sender);

/* Gives up what is left. */
void file_sender_release(struct file_sender *sender);
