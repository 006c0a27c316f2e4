/* Last branch records: Intel's legacy and architectural LBR, and AMD's LbrExtV2. */
#pragma once

#include "host/vpmu/model/model.h"

struct cpu;

enum lbr_style {
    LBR_ABSENT,
    LBR_FLAGS_IN_FROM, /* Haswell's format 4 */
    LBR_WITH_INFO,     /* Skylake's format 5 */
    LBR_ARCHITECTURAL,
    LBR_AMD,
};

enum {
    LBR_LIMIT = 32
};

/* The bits of LBR_SELECT, which suppress. */
#define SELECT_NO_KERNEL  BIT(0)
#define SELECT_NO_USER    BIT(1)
#define SELECT_NO_KINDS   BITS(8, 2)
#define SELECT_CALL_STACK BIT(9)

/* Those of LBR_CTL, which enable. */
#define LBR_CTL_ON         BIT(0)
#define LBR_CTL_KERNEL     BIT(1)
#define LBR_CTL_USER       BIT(2)
#define LBR_CTL_CALL_STACK BIT(3)
#define LBR_CTL_KINDS      BITS(22, 16)

#define AMD_LBR_ON BIT(6)

/* As the registers read. */
struct lbr_entry {
    u64 from, to, info;
};

struct lbr {
    bool is_on;
    u64 select, control; /* the second is LBR_CTL, or AMD's DbgExtnCfg */
    unsigned depth, top; /* `top` is the newest entry */
    u64 recorded_at;     /* the cycle of the last branch, or 0 */
    struct lbr_entry entries[LBR_LIMIT];
};

enum lbr_style lbr_style(void);

/* The most entries, and the format field of PERF_CAPABILITIES. */
unsigned lbr_greatest_depth(void);
u64 lbr_capabilities(void);

/* The entry that is `age` older than the newest. */
static inline struct lbr_entry *lbr_entry(struct lbr *lbr, unsigned age)
{
    return &lbr->entries[(lbr->top - age) & (lbr->depth - 1)];
}

/* Call after any register was written. It sets `is_on`. */
void lbr_adopt_settings(struct cpu *cpu);

/* These two only while it is on. The handler's first instruction is next. */
void lbr_see_run(struct cpu *cpu, const struct modelled_run *modelled);
void lbr_see_interrupt(struct cpu *cpu, u64 from);

void lbr_see_pmi(struct cpu *cpu);
