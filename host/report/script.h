/* Samples as `perf script` lays them out, for the tools that read that. */
#pragma once

#include <stdio.h>

#include "host/report/profile.h"

enum script_field {
    FIELD_COMM,
    FIELD_PID,
    FIELD_TID,
    FIELD_CPU,
    FIELD_TIME,
    FIELD_PERIOD,
    FIELD_EVENT,
    FIELD_IP,
    FIELD_SYM,
    FIELD_SYMOFF,
    FIELD_DSO,
    FIELD_SRCLINE,
    FIELD_INSN,
    FIELD_BRSTACK,
    FIELD_BRSTACKSYM,
    FIELD_ADDR,
    FIELD_DATA_SRC,
    FIELD_WEIGHT,
    FIELD_COUNT,
};

#define FRAME_FIELDS (BIT(FIELD_INSN) - BIT(FIELD_IP))
#define USUAL_FIELDS ((BIT(FIELD_SRCLINE) - 1) & ~BIT(FIELD_PID))

#define BRANCH_FIELDS (BIT(FIELD_BRSTACK) | BIT(FIELD_BRSTACKSYM))

/* Ends in NULL. */
extern const char *const script_field_names[];

struct picks;

struct script {
    FILE *out;
    struct trace *trace;
    const struct profile_options *options; /* the filter, and whether inlined frames are hidden */
    u64 fields;                            /* a bit for each enum script_field */
    bool without_stacks;
    bool in_ns;
    u64 shortest_call_ns;      /* in PT's call trace */
    const struct picks *picks; /* the only calls of PT to show, or NULL */
    bool picks_alone;          /* without what they called */
};

/* The fields from the thread's name to the event's, each with a space after it. */
void script_print_start(const struct script *script, const struct trace_sample *sample,
                        const char *event);

/* The instruction that ran at `address`, after two spaces. The trace owns it. */
const char *script_instruction(struct trace *trace, const struct place *place, u64 address);

/* Every chosen sample, in order of time. */
void script_print_samples(const struct script *script);

/* The event's name as one word, with "(modelled)" in it where that is so. The trace owns it. */
const char *event_word(struct trace *trace, const struct trace_event *event);
