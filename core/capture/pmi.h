/*
 * The performance-monitoring interrupt: one NMI through LVTPC, shared by the counters and Intel PT.
 * Intel masks that entry at each delivery and drops what comes meanwhile, so whoever unmasks it
 * must look for work once more afterwards. Each function runs on the CPU that it concerns.
 */
#pragma once

#include "core/base/cpu.h"
#include "drivers/lapic.h"

static inline void pmi_unmask(void)
{
    lapic_write(LAPIC_LVT_COUNTERS, LVT_NMI);
}

static inline void pmi_mask(void)
{
    lapic_write(LAPIC_LVT_COUNTERS, LVT_NMI | LVT_MASKED);
}

/*
 * In the NMI handler, with the status bit already cleared. It may come after tracing has stopped.
 */
typedef void pmi_trace_handler(struct cpu *cpu, const struct trap_frame *frame);

/*
 * From cpu_start(), with or without counters in use: has `handler` called for each ToPA interrupt.
 * False if this CPU has no status register to tell one by.
 */
bool pmi_attach_trace(struct cpu *cpu, pmi_trace_handler *handler);

/* From cpu_stop(), once tracing is off. Harmless where nothing was attached. */
void pmi_detach_trace(struct cpu *cpu);
