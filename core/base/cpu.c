#include "core/base/cpu.h"

#include "core/base/clock.h"
#include "core/base/job_state.h"
#include "core/base/panic.h"
#include "drivers/lapic.h"

struct cpu *all_cpus[MAX_CPUS];
size_t all_cpu_count;
struct cpu *service_cpu;
struct cpu *program_cpus[MAX_CPUS] JOB_STATE;
size_t program_cpu_count JOB_STATE;

static void (*called_function)(struct cpu *cpu);
static struct {
    const struct failure *(*step)(struct cpu *cpu);
    const struct failure *failure;
} attempt;

void cpu_add_nmi_source(struct cpu *cpu, nmi_source *source)
{
    size_t count = 0;

    while (cpu->nmi_sources[count])
        count++;
    if (count == MAX_NMI_SOURCES)
        panic("more than %d sources of NMIs", MAX_NMI_SOURCES);
    publish(cpu->nmi_sources[count], source);
}

void cpu_remove_nmi_sources(struct cpu *cpu)
{
    for (size_t i = MAX_NMI_SOURCES; i--;)
        publish(cpu->nmi_sources[i], NULL);
}

void cpu_interrupt_at(u64 time)
{
    struct cpu *cpu = this_cpu();

    if (cpu->interrupt_at != time)
        lapic_timer_start(time == TIME_NEVER ? 0 : clock_apic_ticks_until(time));
    cpu->interrupt_at = time;
}

static void assign(struct cpu *cpu)
{
    cpu->runs_program = true;
    cpu->index = (u16)program_cpu_count;
    cpu->interrupts = 0;
    cpu->page_faults = 0;
    program_cpus[program_cpu_count++] = cpu;
}

static bool has_core_to_itself(const struct cpu *cpu)
{
    for_each_program_cpu(other) {
        if (cpus_share_core(cpu, other))
            return false;
    }
    return true;
}

static void assign_up_to(size_t count, bool take_siblings)
{
    for (size_t i = 0; i < all_cpu_count && (!count || program_cpu_count < count); i++) {
        struct cpu *cpu = all_cpus[i];

        if (!cpu->runs_program && !cpus_share_core(cpu, service_cpu) &&
            (take_siblings || has_core_to_itself(cpu)))
            assign(cpu);
    }
}

static const struct failure *assign_listed(u8 place)
{
    for (size_t i = 0; i < all_cpu_count; i++) {
        struct cpu *cpu = all_cpus[i];

        if (cpu->place != place)
            continue;
        if (cpu == service_cpu && all_cpu_count > 1)
            return refuse("CPU %u is the service CPU; choose others", place);
        if (!cpu->runs_program)
            assign(cpu);
        return NULL;
    }
    return refuse("this machine has no CPU %u; its last is %u", place,
                  all_cpus[all_cpu_count - 1]->place);
}

const struct failure *cpus_assign(size_t count, struct bytes list)
{
    for (size_t i = 0; i < list.size; i++) {
        const struct failure *failure = assign_listed(list.data[i]);

        if (failure)
            return failure;
    }
    if (list.size)
        return NULL;

    /* SMT siblings slow each other down, so they come last. */
    assign_up_to(count, false);
    assign_up_to(count, true);
    if (!program_cpu_count) /* one core: its other thread, or else the service CPU itself */
        assign(all_cpus[all_cpus[0] == service_cpu ? all_cpu_count - 1 : 0]);
    if (program_cpu_count < count)
        return refuse("%zu CPUs were asked for, and this machine can spare %zu beside the service "
                      "CPU's core",
                      count, program_cpu_count);
    return NULL;
}

void cpus_release(void)
{
    for_each_program_cpu(cpu)
        cpu->runs_program = false;
}

void cpu_alert(struct cpu *cpu)
{
    publish(cpu->attention, true);
    lapic_send_wake(cpu->apic_id);
}

void service_wake(void)
{
    if (this_cpu() != service_cpu)
        cpu_alert(service_cpu);
}

void cpu_answer_call(struct cpu *cpu)
{
    if (observe(cpu->called)) {
        called_function(cpu);
        publish(cpu->called, false);
    }
}

void cpus_call(const struct cpu_set *set, void (*function)(struct cpu *cpu))
{
    struct cpu *self = this_cpu();

    called_function = function;
    for_each_program_cpu(cpu) {
        if (!cpu_set_has(set, cpu->index))
            continue;
        publish(cpu->called, true);
        if (cpu != self)
            lapic_send_wake(cpu->apic_id);
    }
    cpu_answer_call(self);
    for_each_program_cpu(cpu) {
        while (observe(cpu->called))
            spin_hint();
    }
}

void cpu_call(struct cpu *cpu, void (*function)(struct cpu *cpu))
{
    called_function = function;
    publish(cpu->called, true);
    if (cpu == this_cpu())
        cpu_answer_call(cpu);
    else
        lapic_send_wake(cpu->apic_id);
    while (observe(cpu->called))
        spin_hint();
}

void cpus_call_in_turn(void (*function)(struct cpu *cpu))
{
    for_each_program_cpu(cpu)
        cpu_call(cpu, function);
}

static void attempt_here(struct cpu *cpu)
{
    if (!attempt.failure)
        attempt.failure = attempt.step(cpu);
}

const struct failure *cpus_try_in_turn(const struct failure *(*step)(struct cpu *cpu))
{
    attempt.step = step;
    attempt.failure = NULL;
    cpus_call_in_turn(attempt_here);
    return attempt.failure;
}
