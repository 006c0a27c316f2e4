/* The one process. */
#pragma once

#include "core/base/failure.h"
#include "core/linux/fs/node.h"
#include "core/linux/strings.h"

#include <linux/resource.h>

struct process {
    struct node *directory; /* the working one */
    u32 umask;
    struct rlimit64 limits[RLIM_NLIMITS];
    u64 heap_start, heap_end;
    u64 stack_bottom;
    const struct string_block *arguments, *environment;
};

extern struct process process;

/* What a thread needs of core/run/. */
struct run_calls {
    void (*program_begins)(void);
    void (*enter_program)(void); /* takes a new thread to ring 3 */
    void (*pause)(void);
};

extern const struct run_calls *run_calls;

/* Starts the first thread, which loads the job's program. Needs the kernel lock. */
const struct failure *process_start(const struct string_block *arguments,
                                    const struct string_block *environment,
                                    const struct run_calls *calls);

/* Tells the host what the summary should know. */
void process_report(void);
