/*
 * What System V's segments, semaphore sets and message queues share: keys, ids and permissions.
 * An object lasts until it is removed or the job ends. Errors are minus an errno.
 */
#pragma once

#include <linux/ipc.h>

#include "core/linux/abi.h"
#include "lib/list.h"

/* The first member of each. */
struct ipc_object {
    struct list_link link;
    int id;
    struct ipc64_perm rights;
    long change_time;
};

struct ipc_kind {
    struct list *objects;
    size_t most;
    /* A zeroed object from the heap, of `size` bytes or semaphores. */
    s64 (*create)(u64 size, struct ipc_object **object);
    u64 (*size_of)(const struct ipc_object *object); /* may be NULL */
    void (*remove)(struct ipc_object *object);
    s64 (*describe)(const struct ipc_object *object, u64 to);
    s64 (*set)(struct ipc_object *object, u64 from); /* more than the rights; may be NULL */
};

extern const struct ipc_kind segment_kind, semaphore_kind, queue_kind;

/* As shmget() and the like. */
s64 ipc_get(const struct ipc_kind *kind, int key, u64 size, int flags);

/* `access` is MAY_READ and so on. */
s64 ipc_find(const struct ipc_kind *kind, int id, unsigned access, struct ipc_object **object);

/* The commands that all kinds have: IPC_STAT, IPC_SET and IPC_RMID. */
s64 ipc_control(const struct ipc_kind *kind, int id, int command, u64 argument);

/* In seconds. */
long ipc_now(void);

/* Once the job has no process. */
void ipc_release(void);
