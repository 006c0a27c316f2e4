/* The records that tell perf of the kernel, processes, threads and mappings, in order of time. */
#pragma once

#include "host/export/perf_changes.h"
#include "host/export/perf_writer.h"
#include "host/trace/samples.h"

struct perf_process {
    struct perf_writer *writer;
    const char *stand_in_folder; /* or NULL */
    process_changes changes;
    size_t written;
    struct map paths;    /* what perf is to open for each object */
    struct spaces shown; /* with JIT code: what perf has been told, by process */
};

/* Files that are gone or have changed get stand-ins in OUTPUT_PATH.files/, beside a plain file. */
struct perf_process perf_process_open(struct perf_writer *writer, const char *output_path);

/* Writes what happened up to `time`, a TSC value, and was not written yet. */
void perf_process_advance(struct perf_process *process, u64 time);

/* The same up to a sample. Then it maps any JIT code that perf would not find under its frames. */
void perf_process_prepare(struct perf_process *process, const struct trace_sample *sample);

/* Writes the rest. */
void perf_process_close(struct perf_process *process);
