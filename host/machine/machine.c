#include "host/machine/machine.h"

#include <stdlib.h>

#include "host/machine/kvm_verdict.h"
#include "host/machine/qemu/installation.h"
#include "host/machine/qemu/version.h"
#include "host/machine/qemu_run.h"
#include "host/machine/target.h"
#include "host/util/log.h"
#include "host/util/signals.h"
#include "lib/string.h"

/* What takes over from a KVM that we chose ourselves. */
static struct {
    bool is_ready, has_taken_over;
    unsigned needs;
    struct machine machine;
} reserve;

static bool has_answered;

static const char *facility_name(unsigned bits)
{
    if (bits & FACILITY_POWER)
        return "control of the processor or energy meters";
    if (bits & FACILITY_PT)
        return "Intel PT";
    if (bits & FACILITY_BRANCHES)
        return "branch records (LBR)";
    if (bits & FACILITY_ACCESSES)
        return "PEBS or IBS of loads and stores";
    if (bits & FACILITY_PRECISE)
        return "PEBS or IBS";
    return bits & FACILITY_IBS ? "IBS" : "counters";
}

/* NULL if KVM will do. */
static char *reason_against_kvm(struct machine *machine, unsigned needs, bool *is_news)
{
    if (needs & FACILITY_INSTRUCTION_CLOCK)
        return xstrdup("KVM has no --deterministic");
    if (machine_has_qemu_word(machine, "-plugin"))
        return xstrdup("KVM has no -plugin");
    if (machine_has_qemu_word(machine, "-icount"))
        return xstrdup("KVM has no -icount");

    struct kvm_verdict verdict = kvm_verdict(false, is_news);

    machine->kvm_facilities = verdict.facilities;
    if (verdict.problem[0])
        return xprintf("KVM does not work here (%s)", verdict.problem);
    if (needs & ~machine->kvm_facilities)
        return xprintf("KVM offers no %s here", facility_name(needs & ~machine->kvm_facilities));
    return NULL;
}

static void choose_emulation(struct machine *machine, unsigned needs, const char *reason,
                             bool is_news)
{
    PRINTF_LIKE(1, 2) void (*say)(const char *, ...) = is_news ? log_warning : log_note;

    if (needs) {
        machine->kind = MACHINE_VIRTUAL_PMU;
        machine->profile = vpmu_profile_find(needs & FACILITY_IBS ? "amd" : "intel");
        say("%s; using the virtual PMU, --machine %s", reason, machine->profile->name);
        qemu_require_plugin_support();
    } else {
        machine->kind = MACHINE_TCG;
        say("%s; using emulation, --machine tcg", reason);
    }
}

static void choose_automatically(struct machine *machine, unsigned needs)
{
    bool is_news = false;
    char *reason = reason_against_kvm(machine, needs, &is_news);

    if (reason) {
        choose_emulation(machine, needs, reason, is_news);
    } else {
        machine->kind = MACHINE_KVM;
        reserve.is_ready = true;
        reserve.needs = needs;
        log_note("using KVM");
    }
    free(reason);
}

static void insist_on_kvm(struct machine *machine)
{
    bool is_news;
    struct kvm_verdict verdict = kvm_verdict(true, &is_news);

    if (!verdict.runs_kernel)
        fail("KVM does not work here (%s); use --machine tcg, intel or amd", verdict.problem);
    machine->kvm_facilities = verdict.facilities;
}

void machine_choose(struct machine *machine, unsigned needs)
{
    needs &= ~(unsigned)FACILITY_KERNEL;
    if (needs & FACILITY_PT && needs & FACILITY_IBS)
        fail("no processor has both Intel PT and AMD IBS; record them in two runs");
    signals_catch();
    if (machine->kind == MACHINE_BOARD) {
        target_open(machine->target);
        return;
    }
    qemu_installation();
    if (machine->kind == MACHINE_AUTO)
        choose_automatically(machine, needs);
    else if (machine->kind == MACHINE_KVM)
        insist_on_kvm(machine);
    else if (machine->kind == MACHINE_VIRTUAL_PMU)
        qemu_require_plugin_support();
}

static struct qemu_result hand_over_to_reserve(const struct machine *kvm,
                                               const struct session_plan *plan, char *problem)
{
    char *reason = xprintf("the machine did not start under KVM (%s)", problem);

    reserve.machine = *kvm;
    reserve.is_ready = false;
    reserve.has_taken_over = true;
    choose_emulation(&reserve.machine, reserve.needs, reason, true);

    struct qemu_result result = qemu_run(&reserve.machine, plan);

    /* Otherwise the fault may be the job's, or that of the user's words for QEMU. */
    if (result.has_started && !kvm->qemu_word_count)
        kvm_remember_failure(problem);
    free(reason);
    free(problem);
    return result;
}

static int run_in_qemu(const struct machine *machine, const struct session_plan *plan)
{
    struct qemu_result result = qemu_run(machine, plan);

    if (result.problem && !result.has_started && reserve.is_ready) {
        result = hand_over_to_reserve(machine, plan, result.problem);
        machine = &reserve.machine;
    }
    /* Runs that are added up or compared must all come from one machine. */
    reserve.is_ready = false;

    if (result.problem && result.has_started)
        log_note("QEMU stopped before the run ended: %s", result.problem);
    else if (result.problem)
        log_note("the machine did not start: %s%s", result.problem,
                 machine->kind == MACHINE_KVM ? "; try --machine tcg" : "");
    else if (!result.has_started)
        log_note("stopped before the program started");
    free(result.problem);
    return result.status;
}

int machine_run(const struct machine *machine, const struct session_plan *plan)
{
    int status = machine->kind == MACHINE_BOARD
                     ? target_run(plan)
                     : run_in_qemu(reserve.has_taken_over ? &reserve.machine : machine, plan);

    has_answered |= recording_trace(plan->recording)->has_run;
    return status;
}

bool machine_calls_for_rerun(struct recording *recording)
{
    if (!target_begin_rerun())
        return false;
    recording_abandon(recording);
    return true;
}

bool machine_has_answered(void)
{
    return has_answered;
}
