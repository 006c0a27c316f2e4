/* Files from the host: packed in the job, or fetched on first use. It all needs the kernel lock. */
#pragma once

#include "core/base/failure.h"
#include "core/linux/fs/node.h"

/* From the job or the service loop, for a frame that is about files. */
bool host_files_knows(const struct frame *frame);
const struct failure *host_files_accept(const struct frame *frame);

/* For the service loop, without the lock: the host was just asked, and will soon answer. */
bool host_files_reply_is_near(void);

/* Whether the host asked to hear of removals, modes and times too. */
bool host_files_wants_all_changes(void);

/*
 * These sleep until the host has answered. The first gives NULL for a name that is unknown.
 * `will_read` saves a small file a second request.
 */
struct entry *host_files_find(struct node *directory, struct bytes name, bool will_read);

/* Brings a file's content, or all of a directory's names. 0 or minus an errno. */
s64 host_files_load(struct node *node);

/* Before a file is mapped as code. If the program wrote it, gets its hash, table and probes. */
void host_files_introduce_code(struct node *node);

/* For a file whose content is not wanted. It waits for any that is on its way. */
void host_files_disown(struct node *node);

/* At the job's end, when one may still have been on its way. */
void host_files_release(void);
void host_files_release_old_tables(void);
