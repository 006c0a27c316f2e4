#include "core/capture/pmi.h"

#include "core/memory/pages.h"
#include "drivers/pmc_intel.h"

static pmi_trace_handler *trace_handlers[MAX_CPUS] JOB_STATE;

static bool serve_trace_once(struct cpu *cpu, const struct trap_frame *frame)
{
    if (!pmc_intel_take_trace_interrupt())
        return false;
    trace_handlers[cpu->index](cpu, frame);
    return true;
}

static bool serve_trace(struct cpu *cpu, const struct trap_frame *frame)
{
    if (!observe(trace_handlers[cpu->index]))
        return false;

    bool claimed = serve_trace_once(cpu, frame);

    pmi_unmask();
    return serve_trace_once(cpu, frame) || claimed;
}

bool pmi_attach_trace(struct cpu *cpu, pmi_trace_handler *handler)
{
    if (bit_field(cpuid_get(&cpu->cpuid, 0xa, 0).eax, 7, 0) < 2)
        return false;
    pmc_intel_take_trace_interrupt(); /* one that firmware or an earlier job left */
    publish(trace_handlers[cpu->index], handler);
    cpu_add_nmi_source(cpu, serve_trace);
    pmi_unmask();
    return true;
}

void pmi_detach_trace(struct cpu *cpu)
{
    if (!trace_handlers[cpu->index])
        return;
    publish(trace_handlers[cpu->index], NULL);
    pmi_mask();
    pmc_intel_take_trace_interrupt();
}
