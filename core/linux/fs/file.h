/* Open files. It all needs the kernel lock. */
#pragma once

#include "core/linux/fs/node.h"
#include "core/linux/fs/readiness.h"
#include "core/linux/fs/transfer.h"

#define ATOMIC_WRITE_SIZE 4096 /* no other write to a stream comes into one of this size */

struct file;

/* Buffers are the program's. Results are counts, or minus an errno. Any member may be NULL. */
struct file_ops {
    /* For a file that a path led to. It may sleep; and if it fails, the file is closed. */
    s64 (*open)(struct file *file);
    s64 (*read)(struct file *file, u64 buffer, size_t size, u64 *position);
    s64 (*write)(struct file *file, u64 buffer, size_t size, u64 *position);
    /* A stream has these instead, since it must see all the buffers of a call at once. */
    s64 (*receive)(struct file *file, struct transfer *to);
    s64 (*send)(struct file *file, struct transfer *from);
    /* POLLIN and the like. A file without this is always ready. */
    u32 (*poll)(struct file *file, u32 wanted);
    size_t (*bytes_ready)(const struct file *file);
    s64 (*ioctl)(struct file *file, u32 request, u64 argument);
    /* When the only users left are those counted by `in_flight`. */
    void (*left_in_flight)(void);
    void (*close)(struct file *file);
    bool seekable, can_peek;
};

struct file {
    const struct file_ops *ops;
    struct node *node;
    u64 position;
    u64 listing_end; /* of a directory: the first cookie that is newer than this listing */
    u32 flags;       /* O_ flags */
    u32 users;
    u32 in_flight;               /* of a socket: how many of its users are messages */
    u32 writers_missed;          /* of a pipe: those that had come and gone before it was opened */
    struct readiness *readiness; /* of every file that has `poll` */
    struct list epoll_items;
    struct signal_io *signal_io;
    void *state; /* the kind's own */
};

/* With one user; NULL if there is no memory. Without a node, it gets one of that type. */
struct file *file_create(const struct file_ops *ops, struct node *node, u32 flags);
struct file *file_create_anonymous(const struct file_ops *ops, u32 type, u32 flags, void *state);

/* One of no type, with `size` zeroed bytes of state that begin with its readiness. */
struct file *file_create_with_state(const struct file_ops *ops, u32 flags, size_t size);
void file_free_state(struct file *file);

/* Opens a node that has `ops`. A new descriptor, or an error. */
s64 file_open_special(struct node *node, u32 flags);

/* Takes over both files, and stores two descriptors at `to`; or none, and returns the error. */
s64 file_add_pair(struct file *first, struct file *second, bool close_on_exec, u64 to);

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

/* readiness_watch() for those of `events` that this end of the file can have. */
void file_watch(struct file *file, struct watcher *watcher, u32 events);

/* Sleeps until it signals one of `events`. -EAGAIN if it must not block, or a restart code. */
s64 file_wait(struct file *file, u32 events);
