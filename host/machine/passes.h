/* Events in a job, which is run once for each pass where they outnumber the counters. */
#pragma once

#include "host/events/event.h"
#include "host/machine/machine.h"

/* Fill in `job` and `setup`, and leave the rest zeroed. */
struct passes {
    struct job *job;
    struct counter_setup_message setup;

    /* As the kernel has planned them; 0 until a run has begun. */
    size_t count;
    u8 of_request[MAX_COUNTER_REQUESTS];

    size_t setup_start, setup_end; /* in the job's messages */
    off_t input_offset;
    bool input_was_read;
};

/*
 * Puts the events into the job, for its first pass. Vendors' names are those of `model`; where that
 * is NULL, `machine` is asked for it if need be. An event that the virtual PMU does not model is
 * refused if it is to be sampled, and otherwise left without a count.
 */
void passes_begin(struct passes *passes, struct event_list *list, const struct machine *machine,
                  const struct pmu_model *model);

/* For a handler at exit: whether that is why passes_begin() has failed. */
bool passes_found_kernel_too_old(void);

/* For each frame of a run. */
void passes_take_frame(struct passes *passes, const struct frame *frame);

/* Readies the job, and our standard input, for a run of this pass. */
void passes_select(struct passes *passes, size_t pass);

/* Whether the run ended so that another makes sense: the program exited, and nobody said stop. */
bool run_can_be_repeated(const struct trace *trace);
