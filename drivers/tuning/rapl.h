/* The energy meters (RAPL) that the calling CPU can read. */
#pragma once

#include "lib/cpuid.h"
#include "lib/wire/power.h"

struct rapl_meter {
    u32 msr; /* 0 if there is none */
    u32 last;
    u8 unit;          /* one count is 2^-unit J */
    bool is_per_core; /* and not for the package */
    u64 counts;
};

/* A meter that reads 0 is taken to be absent. */
struct rapl_meter rapl_find(const struct cpuid_table *cpuid, enum energy_domain domain);

/* Reads the meter. With `adds`, what it has gained since the last reading goes to its counts. */
void rapl_read(struct rapl_meter *meter, bool adds);

/* The register has 32 bits. Read it this often, and no wrap is missed. */
u64 rapl_interval_ns(const struct rapl_meter *meter);

u64 rapl_microjoules(const struct rapl_meter *meter);
