/* Open files and the descriptors that name them. It all needs the kernel lock. */
#pragma once

#include "core/linux/fs/node.h"

#define MAX_DESCRIPTORS   65536
#define ATOMIC_WRITE_SIZE 4096 /* no other write to a stream comes into one of this size */

struct file;

/* Buffers are the program's. Results are counts, or minus an errno. Any member may be NULL. */
struct file_ops {
    s64 (*read)(struct file *file, u64 buffer, size_t size, u64 *position);
    s64 (*write)(struct file *file, u64 buffer, size_t size, u64 *position);
    /* Sleeps until `size` bytes, ATOMIC_WRITE_SIZE at most, can be written without sleeping. */
    s64 (*await_room)(struct file *file, size_t size);
    /* POLLIN and the like. A file without this is always ready. */
    u32 (*poll)(struct file *file, u32 wanted);
    size_t (*bytes_ready)(const struct file *file);
    void (*close)(struct file *file);
    bool seekable;
};

/* What waits on a file, or on two ends of one thing. */
struct readiness {
    struct list waiters;
    u64 changes; /* for edge-triggered epoll */
};

struct file {
    const struct file_ops *ops;
    struct node *node;
    u64 position;
    u64 listing_end; /* of a directory: the first cookie that is newer than this listing */
    u32 flags;       /* O_ flags */
    u32 users;
    u32 lock; /* LOCK_SH, LOCK_EX or 0 */
    struct readiness *readiness;
    struct list epoll_items;
    void *state; /* the kind's own */
};

/* With one user; NULL if there is no memory. Without a node, it gets one of that type. */
struct file *file_create(const struct file_ops *ops, struct node *node, u32 flags);
struct file *file_create_anonymous(const struct file_ops *ops, u32 type, u32 flags, void *state);

/* Hold a file across any wait: another thread may close its descriptor. */
struct file *file_hold(struct file *file);
void file_release(struct file *file);

static inline bool file_is_readable(const struct file *file)
{
    return (file->flags & O_ACCMODE) != O_WRONLY;
}

static inline bool file_is_writable(const struct file *file)
{
    return (file->flags & O_ACCMODE) != O_RDONLY;
}

u32 file_poll(struct file *file, u32 wanted);

/* Sleeps until its readiness changes. -EAGAIN if the file must not block, or a restart code. */
s64 file_wait(struct file *file);

/* Wakes those, and everybody in poll, select and epoll, who all wait on `any_file_waiters`. */
void readiness_changed(struct readiness *readiness);
extern struct list any_file_waiters;

/* 0, -ETIMEDOUT or a restart code. */
s64 files_await_change(u64 deadline);

/* NULL if it is not open. The first also rejects O_PATH. */
struct file *descriptor_file(int descriptor);
struct file *descriptor_any_file(int descriptor);

/* Any open file of that node, or NULL. */
struct file *descriptor_file_of(const struct node *node);
/* Takes over the caller's use of `file`, which may be NULL. The lowest free number, or an error. */
s64 descriptor_add(struct file *file, bool close_on_exec);
s64 descriptor_close(int descriptor);

/* One more than the highest that may be open. */
int descriptor_limit(void);
