/* The bytes on their way through a pipe or socket. An empty queue holds no memory. */
#pragma once

#include "core/linux/fs/transfer.h"
#include "lib/list.h"

struct byte_queue {
    struct list chunks;
    size_t size;
};

/* Appends all of the transfer's next `size` bytes, or none: 0, -EFAULT or -ENOMEM. */
s64 queue_append(struct byte_queue *queue, struct transfer *from, size_t size);

/* Copies `size` of the bytes that it holds, after the first `skip`. False for a bad address. */
bool queue_copy(const struct byte_queue *queue, size_t skip, struct transfer *to, size_t size);

/* From the front. */
void queue_drop(struct byte_queue *queue, size_t size);
