/*
 * The files that the program wrote, stored at their full path under one folder. Whatever the kernel
 * sends, nothing is written outside it: paths must be plain, and no link is followed.
 */
#pragma once

#include "lib/wire/files.h"

/* Set the first two and zero the rest. The folder is TRACE.files. */
struct returned_files {
    const char *trace_path;
    bool is_repeat; /* the folder is from an earlier run of this command, and is written over */
    char *folder;   /* once the earlier one is out of the way */
    const char *write_back; /* if set, what lies under it is noted for host/link/write_back.h */
    u64 stored, failed;
    char *first_stored;

    /* The file that is arriving. */
    char *path;
    int parent, file;
    u64 left, modified;
};

void returned_files_begin(struct returned_files *files, const struct file_message *message);
void returned_files_add(struct returned_files *files, const struct file_data_message *message);

/* Frames are missing here, so the file that is arriving cannot be whole. It is removed. */
void returned_files_interrupt(struct returned_files *files);

/*
 * Renames an earlier run's folder to TRACE.old.files, as the first returned file does. That must
 * wait for the end of the program, which may be reading from it.
 */
void returned_files_set_aside(struct returned_files *files);

/* Says where the files are. False if one could not be stored. */
bool returned_files_finish(struct returned_files *files, bool run_is_whole);
