/*
 * Which files go with a job, and which more it may fetch. Packing a path also packs the folders
 * and links on the way to it, so that it resolves on the machine as it does here.
 */
#pragma once

#include "host/pack/job.h"
#include "lib/wire/annotation.h"

/* Returns the path free of links, for the caller to free, or NULL if nothing is there. */
char *job_pack_file(struct job *job, const char *path);

/* --file: a file or a whole folder. Fails if it cannot be read. */
void job_pack_tree(struct job *job, const char *path);

/* The file that a word of the command line names, if any: FILE, --option=FILE, -oFILE or @FILE. */
void job_pack_argument(struct job *job, const char *word);

void job_pack_working_directory(struct job *job);

/* Lets the program fetch whatever we may read. */
void job_serve_everything(struct job *job);

/* --write-back: serves the folder, and has the kernel report every change. Fails on a bad one. */
void job_watch_folder(struct job *job, const char *path);

/* What an earlier run was given, so that this one can do without a host. */
void job_pack_served(struct job *job, enum served_how how, const char *path);

/* Whether a plain path lies under the working directory, or any other that is served. */
bool job_was_given(const struct job *job, const char *path);

/* /proc, /sys and devices describe this machine. The kernel has its own. */
bool is_machine_path(const char *path);
