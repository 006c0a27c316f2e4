/* The perf maps and jitdumps of a run, which arrive write by write. They may hold anything. */
#pragma once

#include "host/trace/jit/names.h"

#define LONGEST_JIT_NAME 4096 /* in bytes; the rest is left out */

/* For perf_map.c and jitdump.c: one file, at the end of a write. */
struct jit_file {
    struct trace *trace;
    enum jit_format format;
    const struct space *space; /* that the write is about */
    u64 time, clock;           /* of the write */

    struct buffer unread; /* what earlier writes left unfinished, then this one */
    size_t held;          /* how much of that is from earlier writes */
    u64 end;              /* the offset after it */
    u64 last_added;       /* the time of the latest code */

    struct {
        u64 line_earliest, line_time; /* of the line that is held */
        u64 last_write;
        u64 rewritten_after; /* the last write before the file was begun again, or 0 */
        bool was_full;       /* the last write was a full buffer */
    } map;

    struct {
        bool has_header, is_out_of_step, counts_ticks, is_from_v8;
        u64 lines_address; /* of the code that `lines` waits for */
        struct bytes lines;
        struct map by_index;
    } dump;
};

/* False if the message is malformed. */
bool jit_files_take(struct trace *trace, const struct jit_data_message *message);

/* At the end of the run: a last line needs no newline. */
void jit_files_finish(struct trace *trace);

void jit_files_release(struct map *files);

/* Gives the code its name. False, with nothing done, if it has none or lies in no user memory. */
bool jit_file_add(struct jit_file *file, struct jit_code *code, struct bytes name);
