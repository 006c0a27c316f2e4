#include "arch/trap.h"

#include "arch/instructions.h"
#include "arch/paging.h"

#define OPCODE_HLT 0xf4

_Static_assert(sizeof(struct trap_frame) == 176, "as in entry.asm, and a multiple of 16");

/* Labels in entry.asm. */
extern const char syscall_entry[], syscall_stack_switched[], syscall_saved[], syscall_end[];
extern const char trap_stubs[], trap_entry[], trap_saved[];
extern const char debug_entry[], debug_moved[];
extern const char nmi_entry[], nmi_stack_changed[];
_Noreturn void resume_without_iret(const struct trap_frame *frame);
extern const char msr_probes[], msr_probe_faulted[];

/* Called from entry.asm. */
void dispatch_trap(struct trap_frame *frame);
bool dispatch_syscall(struct trap_frame *frame);
void dispatch_fatal(const struct trap_frame *frame);

struct trap_handlers trap_handlers;

static bool lies_in(u64 address, const char *start, const char *end)
{
    return address >= (u64)start && address < (u64)end;
}

/*
 * STI holds interrupts off for one instruction, but not if an NMI comes in between. The interrupt
 * that should have ended the HLT then arrives before it, and the CPU would sleep on its work.
 */
static void dispatch_interrupt(struct trap_frame *frame)
{
    if (!trap_from_user(frame) && *(const u8 *)frame->rip == OPCODE_HLT)
        frame->rip++;
    trap_handlers.interrupt(frame);
}

void dispatch_trap(struct trap_frame *frame)
{
    if (frame->vector >= VECTOR_FIRST_INTERRUPT)
        dispatch_interrupt(frame);
    else if (!trap_from_user(frame) && lies_in(frame->rip, msr_probes, msr_probe_faulted))
        frame->rip = (u64)msr_probe_faulted;
    else if (!trap_from_user(frame))
        dispatch_fatal(frame);
    else if (frame->vector == VECTOR_DEBUG || frame->vector == VECTOR_BREAKPOINT)
        trap_handlers.breakpoint(frame);
    else
        trap_handlers.exception(frame);
}

/* Returns whether SYSRET can restore the frame. On Intel it faults in ring 0 on a bad rip. */
bool dispatch_syscall(struct trap_frame *frame)
{
    trap_handlers.syscall(frame);
    return frame->rcx == frame->rip && frame->r11 == frame->rflags && frame->rip < USER_END &&
           !(frame->rflags & (FLAGS_TRAP | FLAGS_RESUME));
}

void dispatch_fatal(const struct trap_frame *frame)
{
    trap_handlers.fatal(frame);
    halt_forever();
}

bool trap_nmi_is_nested(const struct processor *processor, const struct trap_frame *frame)
{
    const char *stacks = (const char *)processor->stacks[STACK_NMI];

    /* At the two ends of a syscall, rsp is whatever the program likes. */
    return lies_in(frame->rsp, stacks, stacks + 2 * SPECIAL_STACK_SIZE) &&
           !lies_in(frame->rip, syscall_entry, syscall_end);
}

void trap_leave_nested_nmi(struct processor *processor, const struct trap_frame *frame)
{
    if (lies_in(frame->rip, nmi_entry, nmi_stack_changed))
        trap_handlers.panic(frame, "the firmware let a second NMI in on top of the first");
    processor->task.special_stacks[STACK_NMI] = (u64)(frame + 1);
    resume_without_iret(frame);
}

/* A stub has not stored its vector yet. */
static bool came_by_int3(const struct trap_frame *nmi, const struct trap_frame *saved)
{
    if (lies_in(nmi->rip, trap_stubs, trap_entry))
        return nmi->rip >= trap_entries[VECTOR_BREAKPOINT] &&
               nmi->rip < trap_entries[VECTOR_BREAKPOINT + 1];
    return saved->vector == VECTOR_BREAKPOINT;
}

/*
 * An entry changes no register until it has saved them all, and an exit leaves the saved frame
 * intact. So only in an entry's first instructions is `saved` not the answer.
 */
struct user_state trap_user_state(const struct processor *processor, const struct trap_frame *nmi,
                                  const struct trap_frame *saved)
{
    if (lies_in(nmi->rip, syscall_entry, syscall_stack_switched))
        return (struct user_state){nmi->registers, nmi->rcx, nmi->rsp};
    if (lies_in(nmi->rip, syscall_stack_switched, syscall_saved))
        return (struct user_state){nmi->registers, nmi->rcx, processor->syscall_rsp};
    if (lies_in(nmi->rip, debug_entry, debug_moved)) {
        saved = (const struct trap_frame *)processor->task.special_stacks[STACK_DEBUG] - 1;
        return (struct user_state){nmi->registers, saved->rip, saved->rsp};
    }

    /* INT3 leaves rip behind itself, which for a probe is inside the instruction that it hides. */
    u64 rip = saved->rip - came_by_int3(nmi, saved);

    if (lies_in(nmi->rip, trap_stubs, trap_saved))
        return (struct user_state){nmi->registers, rip, saved->rsp};
    return (struct user_state){saved->registers, rip, saved->rsp};
}
