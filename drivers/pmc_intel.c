#include "drivers/pmc_intel.h"

#include "arch/msr.h"

#define MSR_GLOBAL_STATUS       0x38e
#define MSR_GLOBAL_STATUS_RESET 0x390

#define STATUS_TRACE BIT(55)

bool pmc_intel_take_trace_interrupt(void)
{
    if (!(msr_read(MSR_GLOBAL_STATUS) & STATUS_TRACE))
        return false;
    msr_write(MSR_GLOBAL_STATUS_RESET, STATUS_TRACE);
    return true;
}
