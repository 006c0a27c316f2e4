/* What a processor's last branch records can do, and what its registers' words mean. */
#pragma once

#include "lib/cpuid.h"
#include "lib/wire/branches.h"
#include "lib/wire/sample.h"

/* Legacy records, as PERF_CAPABILITIES numbers them. Those before have only addresses. */
enum lbr_format {
    LBR_FORMAT_FLAG = 3, /* in `from` */
    LBR_FORMAT_TSX_FLAGS,
    LBR_FORMAT_INFO,
    LBR_FORMAT_CYCLES_IN_TO,
    LBR_FORMAT_INFO_2,
};

struct lbr_caps {
    enum lbr_design design;
    u8 depth;          /* at most SAMPLE_MAX_BRANCHES */
    u8 features;       /* the LBR_* bits */
    u8 format;         /* of a legacy one */
    bool is_at_0x40;   /* Silvermont keeps the registers of Core 2 */
    bool thaws_by_ack; /* a freeze sets a status bit, and leaves the enable bit alone */
};

/* One record's registers. */
struct lbr_words {
    u64 from, to, info;
};

/* `capabilities` is PERF_CAPABILITIES, or 0 where there is none. */
struct lbr_caps lbr_caps_of(const struct cpuid_table *cpuid, u64 capabilities);

static inline bool lbr_has_info(const struct lbr_caps *caps)
{
    return caps->design == LBR_ARCHITECTURAL || caps->format == LBR_FORMAT_INFO ||
           caps->format == LBR_FORMAT_INFO_2;
}

/* False for a record that is empty, or of a branch that never retired. */
bool lbr_decode(const struct lbr_caps *caps, const struct lbr_words *words, struct branch *branch);

/* "architectural LBR" */
const char *lbr_design_name(enum lbr_design design);
