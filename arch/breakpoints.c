#include "arch/breakpoints.h"

#include "arch/instructions.h"

#define DR6_ANY_BREAKPOINT 0xf
#define DR6_SINGLE_STEP    BIT(14)
#define DR6_NOTHING        0xffff0ff0 /* some causes are reported by a clear bit */

/* Type and length stay zero, which means execution. */
#define DR7_ENABLE(slot) BIT(2 * (slot))

CONTROL_REGISTER(dr0)
CONTROL_REGISTER(dr1)
CONTROL_REGISTER(dr2)
CONTROL_REGISTER(dr3)
CONTROL_REGISTER(dr6)
CONTROL_REGISTER(dr7)

void breakpoint_set(unsigned slot, u64 address)
{
    static void (*const write_address[BREAKPOINT_COUNT])(u64) = {write_dr0, write_dr1, write_dr2,
                                                                 write_dr3};
    u64 control = read_dr7();
    u64 wanted = address ? control | DR7_ENABLE(slot) : control & ~DR7_ENABLE(slot);

    if (address)
        write_address[slot](address);
    if (wanted != control)
        write_dr7(wanted);
}

bool breakpoint_take_hit(u64 rflags)
{
    u64 status = read_dr6();

    /* The processor never clears DR6, and a single step may report breakpoints that it passed. */
    write_dr6(DR6_NOTHING);
    return status & DR6_ANY_BREAKPOINT && !(status & DR6_SINGLE_STEP && rflags & FLAGS_TRAP);
}
