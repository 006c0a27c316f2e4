#include "core/capture/stack_dump.h"

#include "core/base/clock.h"
#include "core/capture/capture.h"
#include "core/capture/python.h"
#include "core/link/outbox.h"
#include "core/memory/pages.h"
#include "core/sched/lock.h"
#include "drivers/lapic.h"

#define PATIENCE_NS (2 * NS_PER_SECOND)

static u32 thread_seen[MAX_CPUS] JOB_STATE;

void stack_dump_answer(struct cpu *cpu, const struct trap_frame *frame)
{
    if (cpu->capture) {
        recorder_report_stack(cpu->capture->in_nmi, cpu->thread, frame, &cpu->capture->dumped);
        thread_seen[cpu->index] = cpu->thread ? cpu->thread->id : 0;
    }
    publish(cpu->nmi_request, NMI_REQUEST_NONE);
}

static void send(struct stack_dump_message dump, const struct stack_report *stack)
{
    if (stack) {
        dump.kernel_depth = stack->kernel_depth;
        dump.stack_end = stack->end;
        dump.stack = (struct bytes){(const u8 *)stack->frames, stack->depth * sizeof(u64)};
    }
    python_drain(); /* the host prints a dump as it arrives, so names go first */
    outbox_send(&stack_dump_layout, &dump);
}

/* By NMI and without the lock, so it works whatever the CPUs are doing. */
static void dump_cpus(u64 time)
{
    u64 give_up = clock_after(PATIENCE_NS);

    for_each_program_cpu(cpu) {
        thread_seen[cpu->index] = 0;
        publish(cpu->nmi_request, NMI_REQUEST_STACK_DUMP);
        lapic_send_nmi(cpu->apic_id);
    }
    for_each_program_cpu(cpu) {
        struct stack_dump_message dump = {
            .time = time, .state = DUMP_SILENT_CPU, .cpu = cpu->index};

        while (observe(cpu->nmi_request) && clock_now() < give_up)
            spin_hint();
        if (!observe(cpu->nmi_request)) {
            dump.thread = thread_seen[cpu->index];
            dump.state = dump.thread ? DUMP_RUNNING : DUMP_IDLE_CPU;
        }
        send(dump, dump.state == DUMP_RUNNING ? &cpu->capture->dumped : NULL);
    }
}

static bool was_seen_running(const struct thread *thread)
{
    for_each_program_cpu(cpu) {
        if (thread_seen[cpu->index] == thread->id)
            return true;
    }
    return false;
}

void stack_dump_all(void)
{
    u64 time = clock_now();

    dump_cpus(time);
    if (!kernel_lock_before(clock_after(PATIENCE_NS)))
        return;
    list_for_each(struct thread, thread, &all_threads, in_all_threads) {
        struct stack_dump_message dump = {
            .time = time,
            .state = thread->state == THREAD_BLOCKED ? DUMP_BLOCKED : DUMP_RUNNABLE,
            .cpu = thread->cpu ? thread->cpu->index : 0,
            .thread = thread->id,
        };
        bool has_saved_frame = thread->state != THREAD_RUNNING && thread->initial_sp;

        if (!was_seen_running(thread))
            send(dump, has_saved_frame ? capture_user_stack(thread) : NULL);
    }
    kernel_unlock();
}
