/* A job as the host puts it together. No file's content is read until job_send(). */
#pragma once

#include "host/pack/bake.h"
#include "host/pack/sink.h"
#include "host/util/map.h"
#include "lib/wire/job.h"

struct packed_file {
    char *path; /* plain, and free of links but for its last part */
    bool with_content;
    bool is_regular;
    bool is_bare_folder; /* packed without its entries */
    bool keeps_date;     /* in an image too */
    u64 size;
};

/* Sees each file that is packed or fetched, and may send frames that go ahead of it. */
struct file_hook {
    void (*visit)(void *context, const char *path, struct bytes content,
                  const struct frame_sink *sink);
    void *context;
};

struct job {
    struct job_message settings;
    char *directory, *program;
    bool is_script, serves_everything;
    char *write_back; /* the folder of --write-back, free of links; or NULL */
    char **arguments; /* ends in NULL; NULL in a job that only describes the machine */
    ARRAY(char *) environment;
    ARRAY(char *) own_files; /* where this command writes, which a deterministic job is not shown */
    struct baked messages;   /* each facility's own: add them with bake_message() */
    ARRAY(struct file_hook) hooks;

    /* host/pack/files.h fills these. */
    ARRAY(struct packed_file) files;
    ARRAY(char *) code_files; /* each program, its loader, then its libraries */
    struct map file_places;   /* by path: 1 + its index in `files` */
    struct map served_roots;  /* by path: it, and all under it, may be fetched */
    u64 packed_size;
    u64 deferred_size; /* of files that the user named and that wait to be fetched */
};

/*
 * A job with no program, in the working directory. With a host it has our user, terminals and
 * environment; without one it has none of them, so the same input gives the same image.
 */
struct job *job_new(bool has_host, struct job_message settings);
void job_free(struct job *job);

/* NULL if that path is not packed. */
const struct packed_file *job_packed_file(const struct job *job, struct bytes path);

/* NULL if the job has no such variable. */
const char *job_variable(const struct job *job, const char *name);
void job_set_variable(struct job *job, const char *name, const char *value);
void job_clear_environment(struct job *job);

/* All of it, from MSG_JOB to MSG_START. A job can be sent any number of times. */
void job_send(const struct job *job, const struct frame_sink *sink);
