/* Files from the host: packed in the job, or fetched on first use. It all needs the kernel lock. */
#pragma once

#include "core/base/failure.h"
#include "core/linux/fs/node.h"

/* From the job or the service loop, for a frame that is about files. */
bool host_files_knows(const struct frame *frame);
const struct failure *host_files_accept(const struct frame *frame);

/* These sleep until the host has answered. The first gives NULL for a name that is unknown. */
struct entry *host_files_find(struct node *directory, struct bytes name);

/* Brings a file's content, or all of a directory's names. 0 or minus an errno. */
s64 host_files_load(struct node *node);

/* For a file whose content is not wanted. It waits for any that is on its way. */
void host_files_disown(struct node *node);

/* At the job's end, when one may still have been on its way. */
void host_files_release(void);
