/* One CPU's tracing, slice by slice. Each function runs on the CPU that it is given. */
#pragma once

#include "core/capture/pt/slices.h"
#include "core/space/space.h"

/* What a thread, or a CPU while it is idle, carries from one slice to the next. */
struct pt_subject {
    struct pt_buffer *buffer;
    u32 thread, slice_count;
};

/* What all CPUs go by. After a change, each must call pt_tracer_refresh(). */
struct pt_orders {
    const struct pt_settings *settings; /* of a space whose code has moved no filter */
    bool is_frozen;                     /* circular buffers are being sent */
};

extern struct pt_orders pt_orders;

/* `space` may be NULL, for a CPU that has not run a thread yet. */
static inline const struct pt_settings *pt_settings_of(const struct space *space)
{
    return space && space->pt_settings ? space->pt_settings : pt_orders.settings;
}

/* Ends the slice under way. If it may, begins one for `subject`, which is NULL to trace nothing. */
void pt_tracer_switch(struct cpu *cpu, struct pt_subject *subject);

/* The same, with the same subject. */
void pt_tracer_refresh(struct cpu *cpu);

/* For the ToPA interrupt. */
void pt_tracer_interrupt(struct cpu *cpu, const struct trap_frame *frame);

bool pt_tracer_must_hold(struct cpu *cpu);

/* The program goes on untraced, so the next slices do not continue the last. */
void pt_tracer_note_pause(void);

/* How many slices the processor ended with an error. */
u64 pt_tracer_error_count(void);
