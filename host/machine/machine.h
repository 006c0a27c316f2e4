/* What runs a job. */
#pragma once

#include <string.h>

#include "host/link/console.h"
#include "host/link/session.h"
#include "host/machine/vpmu_profiles.h"

enum facility_bit {
    FACILITY_COUNTERS = 1,
    FACILITY_PT = 2,
    FACILITY_IBS = 4,
    FACILITY_KERNEL = 8,    /* the kernel's own work, which every machine offers */
    FACILITY_PRECISE = 16,  /* PEBS or IBS */
    FACILITY_ACCESSES = 32, /* either, with addresses and data sources */
    FACILITY_BRANCHES = 64,
    FACILITY_POWER = 128, /* the clock, the prefetchers and energy, which KVM never offers */
    FACILITY_INSTRUCTION_CLOCK = 256, /* the virtual PMU's alone */
};

enum machine_kind {
    MACHINE_AUTO,
    MACHINE_KVM,
    MACHINE_TCG,
    MACHINE_VIRTUAL_PMU,
    MACHINE_BOARD,
};

struct machine {
    enum machine_kind kind;
    const struct vpmu_profile *profile;   /* with MACHINE_VIRTUAL_PMU */
    const struct console_request *target; /* with MACHINE_BOARD */
    u64 memory;                           /* 0: as much as the job seems to need */
    u64 node_count;
    enum link_transport transport;
    const char *const *qemu_words;
    size_t qemu_word_count;
    bool boots_cold;
    bool is_trial;           /* of KVM: the whole run has a deadline, and no CPU is pinned */
    unsigned kvm_facilities; /* FACILITY_* bits; machine_choose() fills this in */
};

static inline bool machine_has_qemu_word(const struct machine *machine, const char *word)
{
    for (size_t i = 0; i < machine->qemu_word_count; i++) {
        if (!strcmp(machine->qemu_words[i], word))
            return true;
    }
    return false;
}

/*
 * Settles MACHINE_AUTO for a job that needs these FACILITY_* bits, and says what it chose. Fails
 * if QEMU is missing, if KVM was asked for and does not work, or if a board does not answer.
 */
void machine_choose(struct machine *machine, unsigned needs);

/*
 * Starts the machine, runs the job to its end, and returns the status that we should exit with.
 * Where MACHINE_AUTO chose KVM and that does not start, this and later runs go on under emulation.
 */
int machine_run(const struct machine *machine, const struct session_plan *plan);

/*
 * After machine_run(): true if a board hung and has been reset, and the job should be run once
 * more. The recording has then been abandoned, and the new run needs another.
 */
bool machine_calls_for_rerun(struct recording *recording);

/* A job's `cpu_count` that meets every kind of core: all of a board's, or two of the virtual PMU's.
 */
static inline u64 machine_cpus_of_each_kind(const struct machine *machine)
{
    if (machine->kind == MACHINE_BOARD)
        return 0;
    return machine->kind == MACHINE_KVM ? 1 : 2;
}

/* Whether a kernel has taken up any job of this command, if only to refuse it. */
bool machine_has_answered(void);
