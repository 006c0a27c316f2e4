#include "host/report/branches/info.h"

#include <inttypes.h>

#include "lib/lbr.h"

struct named_bit {
    u64 bit;
    const char *name;
};

static const struct named_bit kinds[] = {
    {BRANCHES_CONDITIONAL, "conditional branches"}, {BRANCHES_CALL, "direct calls"},
    {BRANCHES_INDIRECT_CALL, "indirect calls"},     {BRANCHES_RETURN, "returns"},
    {BRANCHES_INDIRECT_JUMP, "indirect jumps"},     {BRANCHES_FAR, "far branches"},
};

static const char *phrase_for_kinds(struct pool *pool, u64 filter)
{
    const char *phrase = "";

    if (filter & BRANCHES_AS_STACK)
        return "call stacks";
    if (!(~filter & BRANCHES_NEAR))
        return "all taken branches";
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        if (filter & kinds[i].bit)
            phrase = pool_printf(pool, "%s%s%s", phrase, *phrase ? ", " : "", kinds[i].name);
    }
    return phrase;
}

static const char *phrase_for_rings(u64 filter)
{
    if (!(filter & BRANCHES_IN_KERNEL))
        return "ring 3";
    return filter & BRANCHES_IN_USER ? "rings 0 and 3" : "ring 0";
}

static const char *remark_on(const struct trace *trace)
{
    if (trace->branch_setup.filter & BRANCHES_AS_STACK)
        return "; none is known to be whole";
    if (trace->pmu != PMU_EMULATED)
        return "";
    return trace->branch_setup.features & LBR_HAS_CYCLES
               ? "; mispredictions and cycles are modelled"
               : "; mispredictions are modelled";
}

const char *phrase_for_branch_records(struct trace *trace)
{
    const struct branch_setup_message *setup = &trace->branch_setup;

    return pool_printf(&trace->pool, "%s, %" PRIu64 " deep: %s in %s%s",
                       lbr_design_name((enum lbr_design)setup->design), setup->depth,
                       phrase_for_kinds(&trace->pool, setup->filter),
                       phrase_for_rings(setup->filter), remark_on(trace));
}

static void add_facts(struct overview *overview)
{
    if (overview->trace->branch_setup.filter)
        overview_add(overview, "Branches", "%s", phrase_for_branch_records(overview->trace));
}

static void add_keys(struct trace *trace, struct json *json)
{
    const struct branch_setup_message *setup = &trace->branch_setup;

    if (!setup->filter)
        return;
    json_begin_object(json, "branch_records");
    json_text(json, "design", lbr_design_name((enum lbr_design)setup->design));
    json_number(json, "depth", setup->depth);
    json_text(json, "kinds", phrase_for_kinds(&trace->pool, setup->filter));
    json_bool(json, "user", setup->filter & BRANCHES_IN_USER);
    json_bool(json, "kernel", setup->filter & BRANCHES_IN_KERNEL);
    json_end_object(json);
}

const struct info_part branches_info_part = {add_facts, add_keys};

void branches_print_offer(const struct branch_setup_message *setup)
{
    static const struct named_bit features[] = {
        {LBR_HAS_MISPREDICTIONS, "mispredictions"},
        {LBR_HAS_CYCLES, "cycles"},
        {LBR_FILTERS_KINDS, "filters"},
        {LBR_FREEZES, "ring 0"},
        {LBR_HAS_CALL_STACK, "call stacks"},
        {LBR_RUNS_BESIDE_PT, "beside PT"},
    };

    if (!setup || setup->design == LBR_NONE) {
        puts(setup ? "none" : "none: this board's image is too old for them");
        return;
    }
    printf("%s, %" PRIu64 " deep", lbr_design_name((enum lbr_design)setup->design), setup->depth);
    for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
        if (setup->features & features[i].bit)
            printf(", %s", features[i].name);
    }
    putchar('\n');
}
