/*
 * --write-back: puts what the program changed under one folder in place. The files first come back
 * under TRACE.files/ like any others. Nothing moves until the command's last run has ended, so that
 * all its runs start from the same files.
 */
#pragma once

#include "lib/wire/files.h"

/* Forgets the run before. `folder` is plain and free of links. */
void write_back_begin_run(const char *folder);

/* A returned file or a removal, whose path is plain and within the folder. */
void write_back_note(const char *path, const struct file_message *message);

/* `store` holds the returned files, and is NULL if there are none. */
void write_back_end_run(const char *store, bool is_whole);

/*
 * Each file is replaced in one step, no link is followed, and what has changed here since the
 * machine saw it is left alone. False, with warnings, if something could not be put in place.
 */
bool write_back_apply(void);
