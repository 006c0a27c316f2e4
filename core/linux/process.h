/* The one process. */
#pragma once

#include "core/linux/fs/node.h"

#include <linux/resource.h>

struct process {
    struct node *directory; /* the working one */
    u32 umask;
    struct rlimit64 limits[RLIM_NLIMITS];
    u64 heap_start, heap_end;
    u64 stack_bottom;
};

extern struct process process;

/* Starts the first thread, which loads the job's program. Needs the kernel lock. */
void process_start(void);

/* Tells the host what the summary should know. */
void process_report(void);
