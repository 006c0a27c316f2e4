/*
 * The calling CPU's last branch records: Intel's legacy and architectural LBR, and AMD's LbrExtV2.
 * Only lbr_read() and lbr_thaw() are for the NMI handler.
 */
#pragma once

#include "lib/lbr.h"

struct lbr {
    struct lbr_caps caps;
    u32 from_msr, to_msr, info_msr; /* of the first record; the last is 0 if there is none */
    u32 stride;
    u32 enable_msr;
    u64 enable_bits;
    bool freezes;
};

/* Newest first. */
struct lbr_snapshot {
    size_t count;
    struct lbr_words records[SAMPLE_MAX_BRANCHES];
};

/* False, with a design of LBR_NONE, unless a trial recorded a branch. It cannot fault. */
bool lbr_open(struct lbr *lbr, const struct cpuid_table *cpuid);

/*
 * While it is stopped. `filter` has BRANCHES_* bits that the processor can follow. Ring 0 needs
 * the records to freeze at a counter's interrupt, or the handler would overwrite them.
 */
void lbr_set_filter(struct lbr *lbr, u64 filter);

void lbr_start(const struct lbr *lbr);
void lbr_stop(const struct lbr *lbr);
void lbr_close(const struct lbr *lbr);

/* While nothing can be recorded: it is stopped or frozen, or leaves ring 0 out. */
void lbr_read(const struct lbr *lbr, struct lbr_snapshot *snapshot);

/* While it is stopped. Only parts with a call stack take records back; the others are emptied. */
void lbr_load(const struct lbr *lbr, const struct lbr_snapshot *snapshot);

/* Both for one that was started, and `freezes`. */
bool lbr_is_frozen(const struct lbr *lbr);
void lbr_thaw(const struct lbr *lbr);
