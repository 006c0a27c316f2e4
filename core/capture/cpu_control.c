#include "core/capture/cpu_control.h"

#include "core/base/clock.h"
#include "core/base/job_state.h"
#include "core/capture/facility.h"
#include "core/link/notes.h"
#include "drivers/tuning/parts.h"
#include "drivers/tuning/prefetchers.h"
#include "drivers/tuning/speed.h"

#define SETTLING_NS       (10 * NS_PER_MS) /* for the voltage to follow */
#define TOLERANCE_PERCENT 3

/* In the order in which they are made. */
enum edit_place {
    EDIT_BOOST,
    EDIT_SPEED,
    EDIT_PREFETCHERS,
    EDIT_COUNT,
};

static struct {
    struct cpu_control_message asked;
    struct msr_edit edits[MAX_CPUS][EDIT_COUNT]; /* by position in all_cpus */
    struct msr_edit *own;                        /* those of the CPU that is being called */
    const struct failure *failure;
    u64 least_mhz, most_mhz; /* of the program's CPUs: the kinds of core may differ in their base */
    bool was_set;
} control JOB_STATE;

static const struct failure *configure(const struct frame *frame)
{
    struct cpu_control_message *asked = &control.asked;

    if (!message_decode(&cpu_control_layout, frame, asked) || asked->speed > SPEED_FIXED ||
        (asked->speed == SPEED_FIXED && !asked->mhz) || asked->prefetchers_on > ALL_PREFETCHERS)
        return facility_refuse_message(frame);
    return NULL;
}

const struct failure *cpu_control_check_part(const char *what, bool is_known)
{
    struct cpu_identity cpu = cpuid_identity(&service_cpu->cpuid);

    if (cpu.in_kvm)
        return refuse("%s cannot be used under KVM, which keeps those registers from its guests; "
                      "use a board, or --machine intel or amd",
                      what);
    if (!is_known)
        return refuse("%s cannot be used: no registers for that are known on this processor (%s, "
                      "family 0x%x, model 0x%x)",
                      what, part_design_of(&service_cpu->cpuid).name ?: cpu.brand, cpu.family,
                      cpu.model);
    return NULL;
}

static u64 prefetchers_of_machine(void)
{
    u64 known = 0;

    for (size_t i = 0; i < all_cpu_count; i++)
        known |= prefetchers_known(&all_cpus[i]->cpuid);
    return known;
}

static const struct failure *check_prefetchers(void)
{
    u64 known = prefetchers_of_machine(), on = control.asked.prefetchers_on;
    const struct failure *failure = cpu_control_check_part("--prefetchers", known);

    if (failure || on == ALL_PREFETCHERS || !(on & ~known))
        return failure;
    return refuse("--prefetchers cannot be used: this processor has no switch for %s",
                  prefetcher_names[__builtin_ctzll(on & ~known)]);
}

static void plan_here(struct cpu *cpu)
{
    const struct cpu_control_message *asked = &control.asked;
    struct speed_plan plan;

    if (asked->sets_prefetchers)
        control.own[EDIT_PREFETCHERS] = prefetchers_plan(&cpu->cpuid, asked->prefetchers_on);
    if (!asked->speed)
        return;
    if (!speed_plan(&plan, &cpu->cpuid, (enum speed)asked->speed, asked->mhz)) {
        control.failure = refuse("--cpu-freq cannot be used: %s", plan.obstacle);
        return;
    }
    control.own[EDIT_BOOST] = plan.boost;
    control.own[EDIT_SPEED] = plan.request;
    if (cpu->runs_program) {
        control.least_mhz = MIN(control.least_mhz ?: plan.mhz, plan.mhz);
        control.most_mhz = MAX(control.most_mhz, plan.mhz);
    }
}

static void make_here(struct cpu *cpu)
{
    for (size_t i = 0; i < EDIT_COUNT && !control.failure; i++) {
        if (!msr_edit_make(&control.own[i]))
            control.failure = refuse(
                "%s cannot be used: MSR 0x%x of CPU %u does not keep what is written; firmware or "
                "a hypervisor may have locked it",
                i == EDIT_PREFETCHERS ? "--prefetchers" : "--cpu-freq", control.own[i].msr,
                cpu->place);
    }
}

static void undo_here(struct cpu *cpu)
{
    for (size_t i = EDIT_COUNT; i--;) {
        if (!msr_edit_undo(&control.own[i]))
            run_warn("MSR 0x%x of CPU %u could not be restored; reset the machine before the next "
                     "job",
                     control.own[i].msr, cpu->place);
    }
}

static void call(size_t position, void (*step)(struct cpu *cpu))
{
    control.own = control.edits[position];
    cpu_call(all_cpus[position], step);
}

/* On the CPUs that idle too: cores that share a clock follow the highest request. */
static const struct failure *try_everywhere(void (*step)(struct cpu *cpu))
{
    for (size_t i = 0; i < all_cpu_count && !control.failure; i++)
        call(i, step);
    return control.failure;
}

/* Backwards: where CPUs share a register, only the first saw what it held. */
static void stop(void)
{
    for (size_t i = all_cpu_count; i--;)
        call(i, undo_here);
}

static void describe_settings(void)
{
    const struct cpu_control_message *asked = &control.asked;
    u64 known = prefetchers_of_machine();

    if (asked->speed)
        run_report_statistic(KEY_SPEED, asked->speed);
    if (asked->speed && asked->speed != SPEED_MAX)
        run_report_statistic(KEY_SPEED_MHZ, control.most_mhz);
    if (asked->sets_prefetchers) {
        run_report_statistic(KEY_PREFETCHERS_ON, known & asked->prefetchers_on);
        run_report_statistic(KEY_PREFETCHERS_OFF, known & ~asked->prefetchers_on);
    }
}

static const struct failure *prepare(bool *is_used)
{
    const struct failure *failure = NULL;

    *is_used = control.asked.speed || control.asked.sets_prefetchers;
    if (!*is_used)
        return NULL;
    if (control.asked.speed)
        failure = cpu_control_check_part("--cpu-freq", part_design_of(&service_cpu->cpuid).clock);
    if (!failure && control.asked.sets_prefetchers)
        failure = check_prefetchers();
    failure = failure ?: try_everywhere(plan_here);
    if (failure)
        return failure;
    if (try_everywhere(make_here)) {
        stop();
        return control.failure;
    }
    control.was_set = true;
    describe_settings();
    clock_spin(SETTLING_NS);
    return NULL;
}

void cpu_control_check_clock(u64 effective_mhz)
{
    bool is_slow = effective_mhz * 100 < control.least_mhz * (100 - TOLERANCE_PERCENT);
    bool is_fast = effective_mhz * 100 > control.most_mhz * (100 + TOLERANCE_PERCENT);

    if (!control.was_set || !control.asked.speed)
        return;
    if (!effective_mhz)
        run_warn("this processor cannot measure its clock, so --cpu-freq is not confirmed");
    else if (control.asked.speed == SPEED_MAX && is_slow)
        run_warn("the CPUs ran at %lu MHz in spite of --cpu-freq max, which is below their base "
                 "of %lu",
                 effective_mhz, control.least_mhz);
    else if (control.asked.speed != SPEED_MAX && (is_slow || is_fast))
        run_warn("the CPUs ran at %lu MHz, and not at the %lu that --cpu-freq asked for",
                 effective_mhz, is_slow ? control.least_mhz : control.most_mhz);
}

const struct facility cpu_control_facility = {
    .first_message = (enum message_type)MSG_CPU_CONTROL,
    .has_one_message = true,
    .configure = configure,
    .prepare = prepare,
    .stop = stop,
};
