#include "host/cli/ibs_offer.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/ibs/caps.h"

static void print_errata(const struct ibs_errata *errata)
{
    const struct {
        bool applies;
        const char *name;
    } all[] = {
        {errata->e420, "420"},
        {errata->e718, "718"},
        {errata->e1197, "1197"},
        {errata->e1238, "1238"},
        {errata->e1293, "1293"},
        {errata->e1347, "1347"},
        {errata->fetch_count_sticks, "fetch count"},
        {errata->line_state_void, "line state"},
    };
    const char *before = "; errata: ";

    for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
        if (all[i].applies) {
            printf("%s%s", before, all[i].name);
            before = ", ";
        }
    }
}

void ibs_print_offer(const struct cpuid_table *cpuid)
{
    struct ibs_caps caps = ibs_caps_of(cpuid);

    if (caps.presence != IBS_PRESENT) {
        puts(caps.presence == IBS_HIDDEN ? ibs_why_absent(cpuid) : "none");
        return;
    }
    printf("%s%scount=cycles%s%s; op periods up to %" PRIu64, caps.op ? "op, " : "",
           caps.fetch ? "fetch, " : "", caps.counts_ops ? "|ops" : "", caps.zen4 ? ", l3miss" : "",
           ibs_max_op_period(&caps));
    print_errata(&caps.errata);
    putchar('\n');
}
