#include "core/linux/fault.h"

#include "arch/paging.h"
#include "core/linux/signal/delivery.h"
#include "core/space/user_pages.h"

/* How far from rsp a frame's first access may be. */
#define STACK_PROBE_REACH (64 * KIB)

/* The same bits in MXCSR and in the x87 status word. */
enum {
    FLOAT_INVALID = 1 << 0,
    FLOAT_DIVIDE = 1 << 2,
    FLOAT_OVERFLOW = 1 << 3,
    FLOAT_UNDERFLOW = 1 << 4 | 1 << 1,
    MXCSR_MASK_SHIFT = 7,
};

static void force(int number, int code, u64 address, const char *reason)
{
    siginfo_t info = signal_details(number, code);

    info.si_addr = (void *)address;
    signal_force(&info, reason);
}

static bool is_stack_overflow(const struct trap_frame *frame, u64 address)
{
    const struct area *above = area_from(&this_space()->areas, address);

    while (above && !above->access)
        above = area_from(&this_space()->areas, above->end); /* a guard */
    return address + STACK_PROBE_REACH - frame->rsp < 2 * STACK_PROBE_REACH && above &&
           above->start > address && above->start <= this_thread()->initial_sp &&
           this_thread()->initial_sp <= above->end;
}

static unsigned access_of(const struct trap_frame *frame)
{
    if (frame->error & PAGE_FAULT_FETCH)
        return MAPPING_EXECUTE;
    return frame->error & PAGE_FAULT_WRITE ? MAPPING_WRITE : MAPPING_READ;
}

static void handle_page_fault(const struct trap_frame *frame, u64 address)
{
    struct thread *thread = this_thread();
    enum touch_result result = TOUCH_UNMAPPED;

    if (address < USER_END) {
        this_cpu()->page_faults++;
        thread->usage.faults++;
        thread->process_usage->faults++;
        result = user_pages_touch(thread->space, address, access_of(frame));
    }
    if (result == TOUCH_OK)
        return;
    if (result == TOUCH_NO_MEMORY)
        signal_kill_process(SIGKILL, address, "out of memory; give the machine more --memory");
    else if (result == TOUCH_PAST_FILE_END)
        force(SIGBUS, BUS_ADRERR, address, "an access past the end of a mapped file");
    else if (is_stack_overflow(frame, address))
        force(SIGSEGV, result == TOUCH_UNMAPPED ? SEGV_MAPERR : SEGV_ACCERR, address,
              "stack overflow");
    else if (result == TOUCH_UNMAPPED)
        force(SIGSEGV, SEGV_MAPERR, address, "an access to unmapped memory");
    else
        force(SIGSEGV, SEGV_ACCERR, address, "an access that the mapping forbids");
}

static int float_fault_code(bool is_x87)
{
    struct fpu_state state = {0};

    fpu_save(&state);

    u32 unmasked = is_x87 ? state.status & ~(u32)state.control
                          : state.mxcsr & ~(state.mxcsr >> MXCSR_MASK_SHIFT);
    if (unmasked & FLOAT_INVALID)
        return FPE_FLTINV;
    if (unmasked & FLOAT_DIVIDE)
        return FPE_FLTDIV;
    if (unmasked & FLOAT_OVERFLOW)
        return FPE_FLTOVF;
    return unmasked & FLOAT_UNDERFLOW ? FPE_FLTUND : FPE_FLTRES;
}

void fault_handle(struct trap_frame *frame, u64 address)
{
    switch (frame->vector) {
    case VECTOR_PAGE_FAULT:
        handle_page_fault(frame, address);
        break;
    case VECTOR_DIVIDE:
        force(SIGFPE, FPE_INTDIV, frame->rip, "an integer division error");
        break;
    case VECTOR_X87:
    case VECTOR_SIMD:
        force(SIGFPE, float_fault_code(frame->vector == VECTOR_X87), frame->rip,
              "a floating-point exception");
        break;
    case VECTOR_DEBUG:
        force(SIGTRAP, TRAP_TRACE, frame->rip, "a debug trap");
        break;
    case VECTOR_BREAKPOINT:
        force(SIGTRAP, SI_KERNEL, 0, "a breakpoint");
        break;
    case VECTOR_INVALID_OPCODE:
        force(SIGILL, ILL_ILLOPN, frame->rip, "an instruction that this CPU lacks");
        break;
    case VECTOR_ALIGNMENT:
        force(SIGBUS, BUS_ADRALN, 0, "a misaligned access");
        break;
    case VECTOR_NO_SEGMENT:
    case VECTOR_STACK_SEGMENT:
        force(SIGBUS, SI_KERNEL, 0, "a segment fault");
        break;
    default:
        force(SIGSEGV, SI_KERNEL, 0, "a protection fault");
    }
}
