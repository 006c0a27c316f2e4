/* Open files in flight: sent over a Unix socket, and not yet received. */
#pragma once

#include "core/linux/fs/file.h"

#define MAX_RIGHTS 253 /* in one message */

struct rights {
    struct list_link in_unused;
    u32 users, count;
    struct file *files[];
};

/* Adds the files of `count` descriptors at `from`. `*rights` starts as NULL, and has one user. */
s64 rights_add(struct rights **rights, u64 from, size_t count);

/* These take NULL. Releasing may close any socket that the caller does not hold. */
struct rights *rights_hold(struct rights *rights);
void rights_release(struct rights *rights);

/* Closes the sockets that only each other's inboxes still lead to. */
void rights_collect(void);
