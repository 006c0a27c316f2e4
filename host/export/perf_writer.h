/* The container of perf.data: its header, events, records and feature sections. */
#pragma once

#include <linux/perf_event.h>
#include <stdio.h>

#include "host/trace/trace.h"

/* Every event has these, so that one layout serves the end of every record. */
#define PERF_COMMON_SAMPLE_TYPE                                                                    \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

#define PERF_BUILD_ID_SIZE 20 /* at most */

/* perf takes a time of 0 for "none", so the run starts this late. */
#define PERF_START_NS 1

struct perf_event {
    struct perf_event_attr attr;
    const char *name;
};

/* A file that perf should find by its build id. */
struct perf_file {
    const char *path;
    struct bytes build_id;
};

/* A PMU that perf must know by name to decode its samples. */
struct perf_pmu {
    u32 type;
    const char *name;
    const char *capability; /* or NULL */
};

struct perf_writer {
    FILE *out; /* it must be able to seek */
    struct trace *trace;
    ARRAY(struct perf_event) events; /* an event's id is its index plus one */
    ARRAY(struct perf_file) files;
    ARRAY(struct perf_pmu) pmus;
    struct buffer record;
    bool has_auxtrace;
};

/* Who a record is about, and when, in perf's time. */
struct perf_origin {
    u32 thread, cpu;
    u64 ns, event_id;
};

struct perf_writer perf_writer_open(FILE *out, struct trace *trace);

/* Events and files may be added until the end. Returns the event's id. */
u64 perf_add_event(struct perf_writer *writer, const struct perf_event_attr *attr,
                   const char *name);

/* A record is begun, filled through writer->record, and ended. */
void perf_begin_record(struct perf_writer *writer, u32 type, u16 misc);
void perf_end_record(struct perf_writer *writer);

/* For a kernel's record other than a sample: appends the origin, then ends it. */
void perf_end_record_from(struct perf_writer *writer, const struct perf_origin *origin);

void perf_put_u64(struct buffer *out, u64 value);
void perf_put_u32(struct buffer *out, u32 value);

/* With a NUL, padded to a multiple of 8 bytes. */
void perf_put_text(struct buffer *out, const char *text);

/* A TSC value in perf's time. */
u64 perf_time(const struct trace *trace, u64 time);

/* Writes what follows the records, and the header. */
void perf_writer_close(struct perf_writer *writer);
