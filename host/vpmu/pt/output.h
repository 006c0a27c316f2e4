/* Where trace bytes go: the regions of a ToPA table, or a single range. */
#pragma once

#include "host/vpmu/cpu.h"

/*
 * Reads the table. A mistake there sets the Error bit, as silently as on silicon, and is reported.
 */
void pt_output_start(struct cpu *cpu);

/* May interrupt, or stop the trace. Once it has stopped, bytes are dropped. */
void pt_output_write(struct cpu *cpu, u8 *bytes, size_t size);

/* `reason` is PT_STATUS_STOPPED or PT_STATUS_ERROR. */
static inline void pt_halt(struct pt *pt, u64 reason)
{
    pt->status |= reason;
    pt->is_triggered = pt->is_enabled = false;
}
