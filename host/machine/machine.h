/* What runs a job. */
#pragma once

#include "host/link/console.h"
#include "host/link/session.h"
#include "host/machine/vpmu_profiles.h"

enum facility_bit {
    FACILITY_COUNTERS = 1,
    FACILITY_PT = 2,
    FACILITY_IBS = 4,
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
};

/*
 * Settles MACHINE_AUTO for a job that needs these FACILITY_* bits, and says what it chose. Fails
 * if QEMU is missing, if KVM was asked for and does not work, or if a board does not answer.
 */
void machine_choose(struct machine *machine, unsigned needs);

/* Starts the machine, runs the job to its end, and returns the status that we should exit with. */
int machine_run(const struct machine *machine, const struct session_plan *plan);
