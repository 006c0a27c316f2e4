/* Where particular parts' counters depart from the architecture. */
#pragma once

#include "lib/cpuid.h"

struct pmc_errata {
    bool short_loads;         /* a load of less than 32 can make interrupts that never end */
    bool hsw11;               /* INST_RETIRED.PREC_DIST needs over 100; on Broadwell it is BDM11 */
    bool bdm55;               /* and there also a multiple of 64 */
    bool aak100;              /* a newly programmed counter may not count its event */
    bool hsd29;               /* some events also count on the SMT sibling; also BJ122, BV98 */
    bool tsx_takes_counter_3; /* microcode uses it, unless transactions are made to abort */
};

/* How many events before its overflow a counter may be loaded. */
struct pmc_load_rule {
    u32 least, step;
};

struct pmc_errata pmc_errata_of(const struct cpuid_table *cpuid);
struct pmc_load_rule pmc_load_rule_for(const struct pmc_errata *errata, u64 code);
bool pmc_leaks_to_sibling(const struct pmc_errata *errata, u64 code);
