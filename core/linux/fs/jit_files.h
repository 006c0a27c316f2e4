/*
 * Copies what the program writes to a perf map or a jitdump into the trace, as it is written: a
 * perf map has no times of its own, and the program may rewrite or delete either. Nothing here
 * waits.
 */
#pragma once

#include "core/linux/fs/node.h"

/* The file has just got this name. It stays a map under any later one. */
void jit_files_note_name(struct node *node, struct bytes name);

void jit_files_send_write(struct node *node, u64 offset, u64 size);

static inline void jit_files_note_write(struct node *node, u64 offset, u64 size)
{
    if (unlikely(node->jit.format))
        jit_files_send_write(node, offset, size);
}

/* At the end of the run: whatever the program has added to the file through a mapping. */
void jit_files_send_rest(struct node *node);
