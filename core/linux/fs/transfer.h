/* The buffers of one read or write, as a single run of bytes that is used up from its front. */
#pragma once

#include "core/linux/abi.h"

struct transfer {
    size_t left;
    u64 at; /* in the current buffer */
    size_t left_in_buffer;
    u64 vectors; /* the program's iovecs for the buffers after it */
    size_t vector_count;
    bool in_kernel;
    bool never_wait;
    bool peeks; /* a read that leaves the bytes where they are */
};

static inline struct transfer transfer_of_buffer(u64 buffer, size_t size)
{
    size = MIN(size, LARGEST_TRANSFER);
    return (struct transfer){.left = size, .at = buffer, .left_in_buffer = size};
}

/* It never waits. */
struct transfer transfer_in_kernel(const void *buffer, size_t size);

/* 0, -EINVAL or -EFAULT. */
s64 transfer_of_vectors(struct transfer *transfer, u64 vectors, size_t count);

/* How many bytes lie in one piece at `at`. 0 at the end, or if the vectors have become bad. */
size_t transfer_next_piece(struct transfer *transfer);
void transfer_advance(struct transfer *transfer, size_t size);

/* Copy the next `size` bytes out of the buffers, or into them. False for a bad address. */
bool transfer_take(struct transfer *transfer, void *to, size_t size);
bool transfer_give(struct transfer *transfer, const void *from, size_t size);

/* A call that has moved some bytes keeps quiet about what stopped it. */
static inline s64 count_or_error(size_t done, s64 error)
{
    return done ? (s64)done : error;
}
