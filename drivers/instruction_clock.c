#include "drivers/instruction_clock.h"

#include "arch/msr.h"
#include "arch/trap.h"

#define MSR_CONTROL 0x400000b0
#define MSR_TIME    0x400000b1
#define MSR_ALARM   0x400000b2

#define CONTROL_ON BIT(8) /* above the vector */

bool instruction_clock_start(u64 time)
{
    u64 control = CONTROL_ON | VECTOR_WAKE, kept;

    if (!msr_try_read(MSR_CONTROL, &kept) || !msr_try_write(MSR_CONTROL, control) ||
        msr_read(MSR_CONTROL) != control)
        return false;
    instruction_clock_set(time);
    return true;
}

void instruction_clock_stop(void)
{
    msr_write(MSR_ALARM, 0);
    msr_write(MSR_CONTROL, 0);
}

u64 instruction_clock_read(void)
{
    return msr_read(MSR_TIME);
}

void instruction_clock_set(u64 time)
{
    msr_write(MSR_TIME, time);
}

void instruction_clock_interrupt_at(u64 time)
{
    msr_write(MSR_ALARM, time);
}
