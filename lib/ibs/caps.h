/* What a processor's IBS can do, and what it gets wrong, from its CPUID. */
#pragma once

#include "lib/cpuid.h"

/* Under AMD's numbers, where they have one. */
struct ibs_errata {
    bool e420;               /* stopping with a count still set raises an endless interrupt */
    bool e718;               /* three TLB bits of DATA3 stay set until it is zeroed */
    bool e1197;              /* a fetch sample may have an address of 0 */
    bool e1238;              /* a fetch's cache miss bit is wrong */
    bool e1293;              /* for prefetches and joined misses, all beyond the L1 is wrong */
    bool e1347;              /* a fetch's page size has other codes */
    bool fetch_count_sticks; /* it restarts only as the enable bit rises */
    bool lvt_unassigned;     /* firmware leaves it to the system to give IBS an interrupt */
    bool line_state_void;    /* DATA2 does not tell modified from owned */
};

enum ibs_presence {
    IBS_ABSENT,
    IBS_HIDDEN, /* a part that has it, with the CPUID bit clear */
    IBS_PRESENT,
};

/* Which table explains a load's data source. */
enum data_source_coding {
    IBS_SOURCES_NORTHBRIDGE, /* families 10h to 15h, where DATA3 may not tell of the L2 */
    IBS_SOURCES_ZEN,
    IBS_SOURCES_ZEN4,
};

struct ibs_caps {
    enum ibs_presence presence;
    u32 flags; /* the CPUID word, which perf puts before raw samples */
    bool fetch, op, writable_count, counts_ops, branch_target, extended_period, flags_bad_rip;
    bool fetch_refill_latency, data4, zen4, one_page_size;
    enum data_source_coding sources;
    struct ibs_errata errata;
};

struct ibs_caps ibs_caps_of(const struct cpuid_table *cpuid);

u64 ibs_max_op_period(const struct ibs_caps *caps);

/* Why there is no IBS and what to do about it, as a phrase; NULL if there is. */
const char *ibs_why_absent(const struct cpuid_table *cpuid);
