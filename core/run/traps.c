#include "core/run/traps.h"

#include "arch/paging.h"
#include "core/base/outcome.h"
#include "core/capture/capture.h"
#include "core/capture/counters/counters.h"
#include "core/capture/probes/probes.h"
#include "core/capture/probes/regions.h"
#include "core/capture/software_events.h"
#include "core/capture/stack_dump.h"
#include "core/linux/fault.h"
#include "core/linux/output.h"
#include "core/linux/signal/delivery.h"
#include "core/linux/syscall.h"
#include "core/run/ending.h"
#include "core/run/panic_report.h"
#include "core/run/service.h"
#include "core/sched/lock.h"
#include "core/sched/scheduler.h"
#include "drivers/lapic.h"
#include "drivers/machine_check.h"
#include "lib/format.h"

/* Entered with the kernel lock, which it gives up. The thread may change CPUs on the way. */
static __attribute__((noinline)) void prepare_return(struct trap_frame *frame)
{
    struct task *task = this_task();

    for (;;) {
        run_end_if(task->thread.failure);
        task->thread.failure = NULL;
        task_unpin_all(task);
        if (frame->vector == VECTOR_SYSCALL)
            output_wait_for_room(); /* any call may have had something to tell the host */
        if (observe(this_cpu()->attention))
            (void)take_flag(this_cpu()->attention);
        sched_checkpoint();
        if (!signals_deliver(frame))
            continue;

        struct cpu *cpu = this_cpu();
        cpu->has_chores = false;
        timers_arm();
        kernel_unlock();
        if (!service_hold_if_asked(cpu))
            return;
        kernel_lock();
    }
}

/* Most syscalls and faults change nothing that the way back has to know. */
static ALWAYS_INLINE void leave_kernel(struct trap_frame *frame)
{
    const struct cpu *cpu = this_cpu();

    if (likely(!cpu->has_chores && !observe(cpu->attention)))
        kernel_unlock();
    else
        prepare_return(frame);
}

static void handle_syscall(struct trap_frame *frame)
{
    kernel_lock();
    syscall_dispatch(frame);
    leave_kernel(frame);
}

static void handle_sampled_syscall(struct trap_frame *frame)
{
    kernel_lock();
    software_event_occurs(SOFTWARE_SYSCALLS);
    syscall_dispatch(frame);
    leave_kernel(frame);
}

static void handle_interrupt(struct trap_frame *frame)
{
    struct cpu *cpu = this_cpu();

    if (frame->vector == VECTOR_SPURIOUS)
        return;
    lapic_end_interrupt();
    cpu->interrupts++;
    cpu->interrupt_at = 0; /* this may have been the timer */
    cpu_answer_call(cpu);
    if (cpu == service_cpu && trap_from_user(frame))
        service_interrupted();

    /* In ring 0 the CPU was halted, and looks for work by itself. A mere call needs no lock. */
    if (trap_from_user(frame) && (observe(cpu->attention) || timers_pending(cpu))) {
        kernel_lock();
        prepare_return(frame);
    }
}

static void handle_fatal(const struct trap_frame *frame)
{
    static const char *const names[VECTOR_FIRST_INTERRUPT] = {
        [VECTOR_DIVIDE] = "division error",     [VECTOR_INVALID_OPCODE] = "invalid instruction",
        [VECTOR_DOUBLE_FAULT] = "double fault", [VECTOR_PROTECTION] = "protection fault",
        [VECTOR_PAGE_FAULT] = "page fault",     [VECTOR_MACHINE_CHECK] = "machine check",
    };
    char reason[512];
    size_t length =
        format_text(reason, sizeof(reason), "%s (vector %lu)",
                    names[frame->vector] ? names[frame->vector] : "exception", frame->vector);

    if (frame->vector == VECTOR_MACHINE_CHECK)
        machine_check_describe(reason + length, sizeof(reason) - length);
    panic_report(frame, reason);
}

static void handle_exception(struct trap_frame *frame)
{
    u64 address = read_cr2();

    kernel_lock();
    fault_handle(frame, address);
    leave_kernel(frame);
}

static void handle_sampled_exception(struct trap_frame *frame)
{
    u64 address = read_cr2();

    kernel_lock();
    if (frame->vector == VECTOR_PAGE_FAULT && address < USER_END)
        software_event_occurs(SOFTWARE_PAGE_FAULTS);
    fault_handle(frame, address);
    leave_kernel(frame);
}

static void handle_breakpoint(struct trap_frame *frame)
{
    kernel_lock();
    if (!probes_take_trap(frame))
        fault_handle(frame, 0);
    leave_kernel(frame);
}

/* Outside the two steps, every hit of a probe takes the same path: see trap_cost.h. */
static void handle_breakpoint_among_regions(struct trap_frame *frame)
{
    const stack_t *stack = &this_task()->signal_stack;

    counters_step_aside();
    kernel_lock();
    if (!regions_take_trap(frame, (struct signal_stack){(u64)stack->ss_sp, stack->ss_size}))
        fault_handle(frame, 0);
    leave_kernel(frame);
    counters_step_back();
}

static __attribute__((noinline)) void finish_nmi(struct cpu *cpu, const struct trap_frame *frame,
                                                 bool claimed)
{
    if (cpu->nmi_sources[0]) {
        for (nmi_source **source = cpu->nmi_sources + 1; *source; source++)
            claimed |= (*source)(cpu, frame);
    }

    enum nmi_request request = observe(cpu->nmi_request);
    if (request == NMI_REQUEST_HALT)
        halt_forever();
    else if (request == NMI_REQUEST_STACK_DUMP)
        stack_dump_answer(cpu, frame);
    else if (!claimed)
        cpu->unclaimed_nmis++;
}

/*
 * NMIs merge, so every source is asked each time; and a latched one may then find nothing. Most
 * jobs have just one source, and skip the loop.
 */
static ALWAYS_INLINE void ask_nmi_sources(struct cpu *cpu, const struct trap_frame *frame)
{
    nmi_source *first = cpu->nmi_sources[0];
    bool claimed = likely(first) && first(cpu, frame);

    if (unlikely(!claimed || cpu->nmi_sources[1] || cpu->nmi_request))
        finish_nmi(cpu, frame, claimed);
}

/* One that has struck the handler is sent again, and waits in the CPU until that is done. */
static __attribute__((noinline)) void handle_kernel_nmi(struct cpu *cpu,
                                                        const struct trap_frame *frame)
{
    if (trap_nmi_is_nested(&cpu->processor, frame)) {
        lapic_send_nmi(cpu->apic_id);
        trap_leave_nested_nmi(&cpu->processor, frame);
    }
    ask_nmi_sources(cpu, frame);
}

static void handle_nmi(struct processor *processor, const struct trap_frame *frame)
{
    struct cpu *cpu = container_of(processor, struct cpu, processor);

    if (likely(trap_from_user(frame)))
        ask_nmi_sources(cpu, frame);
    else
        handle_kernel_nmi(cpu, frame);
}

void traps_init(void)
{
    trap_handlers = (struct trap_handlers){
        .breakpoint = handle_breakpoint,
        .exception = handle_exception,
        .interrupt = handle_interrupt,
        .syscall = handle_syscall,
        .nmi = handle_nmi,
        .fatal = handle_fatal,
        .panic = panic_report,
    };
}

void traps_choose_handlers(void)
{
    trap_handlers.syscall =
        software_event_is_sampled(SOFTWARE_SYSCALLS) ? handle_sampled_syscall : handle_syscall;
    trap_handlers.exception = software_event_is_sampled(SOFTWARE_PAGE_FAULTS)
                                  ? handle_sampled_exception
                                  : handle_exception;
    trap_handlers.breakpoint =
        regions_are_counted() ? handle_breakpoint_among_regions : handle_breakpoint;
}

void traps_enter_program(void)
{
    struct trap_frame *frame = thread_frame(this_thread());

    prepare_return(frame);
    trap_return(frame);
}

void traps_pause(void)
{
    sched_checkpoint();
    kernel_unlock();
    service_hold_if_asked(this_cpu());
    kernel_lock_after_others();
    cpu_note_chores(this_cpu());
}
