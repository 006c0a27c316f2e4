#include "lib/ibs/caps.h"

#include "lib/ibs/registers.h"

#define LEAF_EXTENDED_FEATURES 0x80000001
#define LEAF_IBS               0x8000001b
#define FEATURE_IBS            BIT(10)
#define FIRST_FAMILY           0x10

enum {
    FLAGS_VALID = 1 << 0,
    FLAG_FETCH = 1 << 1,
    FLAG_OP = 1 << 2,
    FLAG_WRITABLE_COUNT = 1 << 3,
    FLAG_COUNTS_OPS = 1 << 4,
    FLAG_BRANCH_TARGET = 1 << 5,
    FLAG_EXTENDED_PERIOD = 1 << 6,
    FLAG_BAD_RIP = 1 << 7,
    FLAG_FETCH_REFILL = 1 << 9,
    FLAG_DATA4 = 1 << 10,
    FLAG_ZEN4 = 1 << 11,
    FLAG_ONE_PAGE_SIZE = 1 << 19,
};

static struct ibs_errata errata_of(u32 family, u32 model)
{
    bool is_milan = family == 0x19 && model <= 0xf;

    return (struct ibs_errata){
        .e420 = family == 0x10,
        .e718 = family == 0x15 && model <= 0x1f,
        .e1197 = is_milan,
        .e1238 = is_milan,
        .e1293 = is_milan,
        .e1347 = is_milan,
        .fetch_count_sticks = family >= 0x16 && family <= 0x18,
        .lvt_unassigned = family == 0x10,
        .line_state_void = is_milan || (family == 0x19 && model >= 0x20 && model <= 0x5f),
    };
}

struct ibs_caps ibs_caps_of(const struct cpuid_table *cpuid)
{
    struct cpu_identity cpu = cpuid_identity(cpuid);
    u32 flags = cpuid_get(cpuid, LEAF_IBS, 0).eax;

    if (cpu.vendor != VENDOR_AMD || cpu.family < FIRST_FAMILY)
        return (struct ibs_caps){.presence = IBS_ABSENT};
    if (!(cpuid_get(cpuid, LEAF_EXTENDED_FEATURES, 0).ecx & FEATURE_IBS))
        return (struct ibs_caps){.presence = IBS_HIDDEN};
    if (!(flags & FLAGS_VALID))
        flags = FLAGS_VALID | FLAG_FETCH | FLAG_OP;
    return (struct ibs_caps){
        .presence = IBS_PRESENT,
        .flags = flags,
        .fetch = flags & FLAG_FETCH,
        .op = flags & FLAG_OP,
        .writable_count = flags & FLAG_WRITABLE_COUNT,
        .counts_ops = flags & FLAG_COUNTS_OPS,
        .branch_target = flags & FLAG_BRANCH_TARGET,
        .extended_period = flags & FLAG_EXTENDED_PERIOD,
        .flags_bad_rip = flags & FLAG_BAD_RIP,
        .fetch_refill_latency = flags & FLAG_FETCH_REFILL,
        .data4 = flags & FLAG_DATA4,
        .zen4 = flags & FLAG_ZEN4,
        .one_page_size = flags & FLAG_ONE_PAGE_SIZE,
        .sources = flags & FLAG_ZEN4    ? IBS_SOURCES_ZEN4
                   : cpu.family <= 0x15 ? IBS_SOURCES_NORTHBRIDGE
                                        : IBS_SOURCES_ZEN,
        .errata = errata_of(cpu.family, cpu.model),
    };
}

u64 ibs_max_op_period(const struct ibs_caps *caps)
{
    return caps->extended_period ? IBS_MAX_EXTENDED_PERIOD : IBS_MAX_PERIOD;
}

const char *ibs_why_absent(const struct cpuid_table *cpuid)
{
    enum ibs_presence presence = ibs_caps_of(cpuid).presence;

    if (presence == IBS_PRESENT)
        return NULL;
    if (presence == IBS_ABSENT)
        return "this processor has no IBS; use an AMD one, or --machine amd";
    if (cpuid_identity(cpuid).in_hypervisor)
        return "the hypervisor or the firmware hides this processor's IBS; use --machine amd, or "
               "a board with IBS enabled in its firmware set-up";
    return "the firmware hides this processor's IBS; enable IBS in the firmware set-up";
}
