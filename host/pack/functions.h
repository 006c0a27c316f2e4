/*
 * Finds the program's functions by name, as places in files, also in files that are fetched later.
 */
#pragma once

#include "host/pack/job.h"
#include "lib/wire/probe.h"

struct function_place {
    const char *name;  /* as the file spells it */
    const char *shown; /* as the user's word found it */
    struct bytes hash; /* of the file's content */
    u64 offset, size;  /* in the file; the size is 0 where the symbol has none */
    bool is_in_go;     /* a function of Go's, which runs on a goroutine's stack */
};

/* What it sends reaches the kernel ahead of the file. `place` is valid during the call. */
typedef void function_found(void *context, const struct function_place *place,
                            const struct frame_sink *sink);

/*
 * Calls `found` for each function that FUNCTION[@FILE] names, whenever its file is sent. FUNCTION
 * is a symbol, or a name or glob as in name_search.h, which in C++ may have parameters. FILE is a
 * path, or the start of a file's name up to a dot (libz, libz.so.1). Without it, every file is
 * searched.
 *
 * Call it once the program is packed. It fails, naming `option`, if the files at hand lack the
 * function. For a FILE that is not at hand, or a program that may start others, it warns at exit
 * instead, if the function never turned up.
 */
void job_find_function(struct job *job, const char *option, const char *wanted,
                       function_found *found, void *context);

/* The same for all that a call may enter: copies such as foo.isra.0 too, but no cold part. */
void job_find_entries(struct job *job, const char *option, const char *wanted,
                      function_found *found, void *context);

/* job_find_function(), with a probe on each function found. */
void job_add_probe(struct job *job, const char *option, const char *wanted, enum probe_role role);

/* Probes on the allocators' entry points, and on C++ new and delete where they do not go through
 * one. */
void job_add_heap_probes(struct job *job);

/* Probes on the functions that say where an exception or a longjmp will land. */
void job_add_landing_probes(struct job *job);
