/* The two ends of a copy inside the kernel. */
#pragma once

#include "core/linux/fs/file.h"

struct copy_end {
    struct file *file;
    u64 offset_at; /* in the program; 0 for the file's own position */
    u64 offset;
};

/* 0 or minus an errno. The file must be open for that direction. */
s64 copy_end_find(int descriptor, u64 offset_at, bool writing, struct copy_end *end);

/* Moves the offset on, wherever it is kept. False for a bad address. */
bool copy_end_advance(struct copy_end *end, u64 size);

/* From a regular file to a stream. */
s64 copy_to_stream(struct copy_end *from, struct file *to, size_t size, bool never_wait);
