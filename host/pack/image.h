/* Boot images: the kernel with a job and its line baked in. */
#pragma once

#include "host/pack/job.h"
#include "lib/link/messages.h"

/* build/baretrace.efi with these frames. */
struct buffer image_with_frames(const struct baked *baked);

/* With no job, it waits for them. Files lose owners, and dates unless kept, so images repeat. */
struct buffer image_for_board(const struct link_setup_message *line, const struct job *job);

/* The same in two steps, for any number of jobs. */
void image_bake_job(struct baked *jobs, const struct job *job);
struct buffer image_for_jobs(const struct link_setup_message *line, const struct baked *jobs);

/* Fails unless `path` is a regular file or nothing: a slip must not wipe a disk. */
void image_check_path(const char *path);

/* Replaces the file in one step, so that a failure leaves the old one. */
void image_write(const char *path, struct bytes content);
