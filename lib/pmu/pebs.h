/* Intel's precise sampling (PEBS): what a CPU offers, and which events it takes on which counters.
 */
#pragma once

#include "lib/pmu/caps.h"

/* Messages carry these numbers: add at the end. */
enum pebs_presence {
    PEBS_UNTOLD, /* by a kernel that is older than its driver */
    PEBS_ABSENT,
    PEBS_HIDDEN,       /* CPUID lists the debug store, and the processor says that PEBS is off */
    PEBS_OTHER_FORMAT, /* one that we cannot read */
    PEBS_UNKNOWN_CORE, /* before format 4, only a list of events says which are precise */
    PEBS_PRESENT,
};

#define PEBS_FIRST_EXACT_FORMAT    2
#define PEBS_FIRST_ADAPTIVE_FORMAT 4

/* In cycles. The least, and perf's default: every load takes longer. */
#define PEBS_LEAST_LATENCY 3
#define PEBS_MOST_LATENCY  0xffff

/* How many times `p` follows an event's name. */
enum precision {
    PRECISION_NONE,
    PRECISION_STEADY, /* the sampled instruction, or the one after it */
    PRECISION_EXACT,
    PRECISION_EVEN, /* and every instruction has the same chance */
};

struct pebs_caps {
    enum pebs_presence presence;
    u8 format;
    bool is_adaptive; /* records have chosen groups, and fixed counters write them too */
    bool has_registers, has_addresses;
};

/* From IA32_PERF_CAPABILITIES and IA32_MISC_ENABLE. */
struct pebs_caps pebs_caps_of(const struct pmu_caps *caps, u64 capabilities, u64 misc_enable);

/* For one that is not present: "this processor has no PEBS". */
const char *pebs_why_absent(const struct pmu_caps *caps, const struct pebs_caps *pebs);

enum precision pebs_best_precision(const struct pmu_caps *caps, const struct pebs_caps *pebs);

/* What a record tells of the access behind its event. */
enum pebs_access {
    PEBS_NO_ACCESS,
    PEBS_LOAD,         /* the address */
    PEBS_TIMED_LOAD,   /* also the source and the latency */
    PEBS_STORE,        /* the address */
    PEBS_L1_STORE,     /* also whether it hit the L1 */
    PEBS_TRACED_STORE, /* also the source */
};

enum pebs_access pebs_access_of(enum pebs_design design, u64 code);

static inline bool pebs_is_load(enum pebs_access access)
{
    return access == PEBS_LOAD || access == PEBS_TIMED_LOAD;
}

/* The codes that tell the most of loads and of stores; 0 where there is none. */
u64 pebs_timed_load_code(enum pebs_design design);
u64 pebs_store_code(enum pebs_design design);

/* What must run on another counter for the records of `code` to be true; or 0. */
u64 pebs_helper_code(enum pebs_design design, u64 code);

/* Before Ice Lake, cycles, instructions and branches have precise forms of their own. */
u64 pebs_precise_form(enum pebs_design design, u64 code, enum precision precision);

/* The counters, by number, that can sample such a form so precisely. */
u64 pebs_counters_for(const struct pmu_caps *caps, const struct pebs_caps *pebs, u64 code,
                      enum precision precision);

/* An overflow arms most counters, and the event after it writes the record. */
bool pebs_takes_next_event(enum pebs_design design, u64 code, unsigned counter);

/* The least that a counter may be loaded with. */
u32 pebs_least_period(enum pebs_design design, unsigned counter);
