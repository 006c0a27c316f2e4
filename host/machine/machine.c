#include "host/machine/machine.h"

#include <stdlib.h>

#include "host/machine/qemu/installation.h"
#include "host/machine/qemu/kvm.h"
#include "host/machine/qemu_run.h"
#include "host/machine/target.h"
#include "host/util/log.h"
#include "host/util/signals.h"
#include "lib/string.h"

static const char *facility_name(unsigned bits)
{
    return bits & FACILITY_PT ? "Intel PT" : bits & FACILITY_IBS ? "IBS" : "counters";
}

/* NULL if KVM will do. */
static char *reason_against_kvm(const struct machine *machine, unsigned needs)
{
    for (size_t i = 0; i < machine->qemu_word_count; i++) {
        const char *word = machine->qemu_words[i];

        if (!strcmp(word, "-plugin") || !strcmp(word, "-icount"))
            return xprintf("KVM has no %s", word);
    }
    char *problem = kvm_problem(false), *reason = NULL;
    unsigned lacking = problem ? 0 : needs & ~kvm_facilities();

    if (problem)
        reason = xprintf("KVM does not work here (%s)", problem);
    else if (lacking)
        reason = xprintf("KVM offers no %s here", facility_name(lacking));
    free(problem);
    return reason;
}

static void choose_automatically(struct machine *machine, unsigned needs)
{
    char *reason = reason_against_kvm(machine, needs);

    if (!reason) {
        machine->kind = MACHINE_KVM;
        log_note("using KVM");
    } else if (needs) {
        machine->kind = MACHINE_VIRTUAL_PMU;
        machine->profile = vpmu_profile_find(needs & FACILITY_IBS ? "amd" : "intel");
        log_note("%s; using the virtual PMU, --machine %s", reason, machine->profile->name);
    } else {
        machine->kind = MACHINE_TCG;
        log_note("%s; using emulation, --machine tcg", reason);
    }
    free(reason);
}

void machine_choose(struct machine *machine, unsigned needs)
{
    if (needs & FACILITY_PT && needs & FACILITY_IBS)
        fail("no processor has both Intel PT and AMD IBS; record them in two runs");
    signals_catch();
    if (machine->kind == MACHINE_BOARD) {
        target_open(machine->target);
        return;
    }
    qemu_installation();
    if (machine->kind == MACHINE_AUTO) {
        choose_automatically(machine, needs);
    } else if (machine->kind == MACHINE_KVM) {
        const char *problem = kvm_problem(true);

        if (problem)
            fail("KVM does not work here (%s); use --machine tcg, intel or amd", problem);
    }
}

int machine_run(const struct machine *machine, const struct session_plan *plan)
{
    return machine->kind == MACHINE_BOARD ? target_run(plan) : qemu_run(machine, plan);
}
