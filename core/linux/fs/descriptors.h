/* The numbers by which a process knows its open files. It all needs the kernel lock. */
#pragma once

#include "core/linux/fs/file.h"

#define MAX_DESCRIPTORS 65536

struct descriptor {
    struct file *file;
    bool close_on_exec;
};

/* Zeroed, it is empty. */
struct descriptor_table {
    struct descriptor *items;
    int size;
    int first_free; /* none below this is free */
};

/* NULL if it is not open. */
static inline struct file *descriptors_find(const struct descriptor_table *table, int descriptor)
{
    return (unsigned)descriptor < (unsigned)table->size ? table->items[descriptor].file : NULL;
}

/* Into an empty table. False if there is no memory. */
bool descriptors_copy(struct descriptor_table *copy, const struct descriptor_table *original);
void descriptors_close_for_exec(struct descriptor_table *table);
void descriptors_free(struct descriptor_table *table);

/* The rest is about the caller's table. The first also rejects O_PATH. */
struct file *descriptor_file(int descriptor);
struct file *descriptor_any_file(int descriptor);

/* Takes over the caller's use of `file`, which may be NULL. The lowest free number, or an error. */
s64 descriptor_add(struct file *file, bool close_on_exec);
s64 descriptor_close(int descriptor);

/* One more than the highest that may be open. */
int descriptor_limit(void);
