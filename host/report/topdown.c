#include "host/report/topdown.h"

#include <math.h>
#include <string.h>

#include "host/util/text.h"
#include "lib/wire/cursor.h"

#define NAME_WIDTH 24

static const struct use_words {
    const char *key, *title, *verdict;
} words[USE_COUNT] = {
    {"retiring", "Retiring", "the core is busy with useful work; only less work will be faster"},
    {"light-ops", "Light operations",
     "the core is busy with useful work; do less of it, or vectorise"},
    {"heavy-ops", "Heavy operations",
     "instructions take many micro-ops; look for rep, gathers and denormals"},
    {"bad-spec", "Bad speculation", "work is thrown away, as after mispredicted branches"},
    {"br-mispredict", "Mispredictions",
     "branches are hard to predict; `record -e branch-misses` finds them"},
    {"machine-clears", "Machine clears",
     "the pipeline restarts, as for shared lines or self-modifying code"},
    {"fe-bound", "Front end", "instructions arrive too slowly; the hot code may be too large"},
    {"fetch-lat", "Fetch latency", "code misses the caches or the TLB; try PGO or BOLT"},
    {"fetch-bw", "Fetch bandwidth",
     "decoding holds the core back; look for large loops and dense branches"},
    {"be-bound", "Back end", "instructions wait for data or for execution units"},
    {"mem-bound", "Memory", "the core waits for data; `record --mem` finds whose"},
    {"core-bound", "Core", "instructions wait for each other, or for a divider or a port"},
    {"smt-contention", "SMT sibling", "the core's other thread takes the slots"},
};

/* An E-core cannot tell a wait for memory from one for any other full queue. */
static const struct use_words atom_resources = {
    "resource-bound", "Resources", "the core's queues are full, most often with waits for data"};

static const struct use_words *words_for(const struct topdown_set *set, enum slot_use use)
{
    return use == USE_MEMORY && memchr(set->inputs, INPUT_CORE, set->count) ? &atom_resources
                                                                            : &words[use];
}

void topdown_take_frame(struct topdown *topdown, const struct frame *frame)
{
    struct topdown_message message;

    if (!message_decode(&topdown_layout, frame, &message) || !message.design ||
        message.design >= TOPDOWN_DESIGN_COUNT || message.inputs.size > INPUT_COUNT ||
        message.first_request > MAX_COUNTER_REQUESTS - message.inputs.size)
        return;

    struct topdown_set set = {.design = (enum topdown_design)message.design,
                              .cores = message.cores,
                              .rings = message.rings,
                              .first_column = TALLY_FIRST_REQUEST + message.first_request,
                              .count = message.inputs.size};

    for (size_t i = 0; i < set.count; i++) {
        if (message.inputs.data[i] >= INPUT_COUNT)
            return;
        set.inputs[i] = message.inputs.data[i];
    }
    topdown->sets[set.cores == BIT(CORE_EFFICIENT) ? CORE_EFFICIENT : CORE_MAIN] = set;
}

struct topdown_shares topdown_shares_in(const struct topdown_set *set, const double *tally)
{
    struct topdown_counts counts = {0};

    for (size_t i = 0; i < set->count; i++) {
        if (isnan(tally[set->first_column + i]))
            return topdown_shares_of(set->design, &(struct topdown_counts){0});
        counts.present |= BIT(set->inputs[i]);
        counts.of[set->inputs[i]] = tally[set->first_column + i];
    }
    return topdown_shares_of(set->design, &counts);
}

static void print_heading(FILE *out, const struct topdown *topdown, const struct topdown_set *set,
                          double slots, const char *label)
{
    fprintf(out, " Top-down%s%s%s: %s slots of %s", label ? " of " : "", label ?: "",
            topdown->is_modelled ? " (modelled)" : "",
            grouped((u64)fmin(round(slots), (double)INT64_MAX)).text,
            topdown_methods[set->design].name);
    if (set->cores != ALL_CORE_KINDS)
        fputs(set->cores == BIT(CORE_MAIN) ? " P-cores" : " E-cores", out);
    if (set->rings != (RING_USER | RING_KERNEL))
        fputs(set->rings == RING_USER ? ", in ring 3" : ", in ring 0", out);
    fputs("\n\n", out);
}

static void print_shares(FILE *out, const struct topdown_set *set,
                         const struct topdown_shares *shares)
{
    enum slot_use main_use = topdown_main_use(shares);

    for (enum slot_use use = USE_RETIRING; use < USE_COUNT; use++) {
        int indent = use % USES_A_PART ? 2 : 0;

        if (!isnan(shares->of[use]))
            fprintf(out, "   %*s%-*s%*.1f%%\n", indent, "", NAME_WIDTH - indent,
                    words_for(set, use)->title, 5 + 4 * indent, 100 * shares->of[use]);
    }
    fprintf(out, "\n   %s (%.0f%%): %s.\n\n", words_for(set, main_use)->title,
            100 * shares->of[main_use], words_for(set, main_use)->verdict);
}

void topdown_print(FILE *out, const struct topdown *topdown, const double *tally, const char *label)
{
    bool has_any = false;

    for (const struct topdown_set *set = topdown->sets; set < topdown->sets + CORE_KIND_COUNT;
         set++) {
        struct topdown_shares shares = topdown_shares_in(set, tally);

        if (shares.slots <= 0)
            continue;
        print_heading(out, topdown, set, shares.slots, label);
        print_shares(out, set, &shares);
        has_any = true;
    }
    if (!has_any)
        fprintf(out, " Top-down%s%s: <not counted>\n\n", label ? " of " : "", label ?: "");
}

char *topdown_event_name(const struct topdown_set *set, enum slot_use use)
{
    const char *key = words_for(set, use)->key, *ring = "";

    if (set->rings != (RING_USER | RING_KERNEL))
        ring = set->rings == RING_USER ? "u" : "k";
    if (set->cores == ALL_CORE_KINDS)
        return xprintf("topdown-%s%s%s", key, *ring ? ":" : "", ring);
    return xprintf("cpu_%s/topdown-%s/%s", set->cores == BIT(CORE_MAIN) ? "core" : "atom", key,
                   ring);
}

struct gathering {
    struct topdown *topdown;
    double *tally;
    bool has_cpu[MAX_CPUS]; /* a one-way log repeats its tallies */
};

static void gather(void *context, const struct frame *frame)
{
    struct gathering *gathering = context;
    struct tally_message tally;

    topdown_take_frame(gathering->topdown, frame);
    if (!message_decode(&tally_layout, frame, &tally) || tally.is_thread || tally.id >= MAX_CPUS ||
        gathering->has_cpu[tally.id])
        return;
    gathering->has_cpu[tally.id] = true;

    struct reader in = reader_over(tally.columns);
    for (size_t i = 0; i < TALLY_COLUMNS && in.next < in.end; i++)
        gathering->tally[i] += (double)get_number(&in);
}

bool topdown_of_trace(struct trace *trace, struct topdown *topdown, double tally[TALLY_COLUMNS])
{
    if (!trace->frames_of_type[MSG_TOPDOWN])
        return false;
    *topdown = (struct topdown){.is_modelled = trace->pmu == PMU_EMULATED};
    memset(tally, 0, TALLY_COLUMNS * sizeof(*tally));
    trace_each_frame(trace, gather, &(struct gathering){.topdown = topdown, .tally = tally});
    return true;
}

bool topdown_print_trace(FILE *out, struct trace *trace)
{
    struct topdown topdown;
    double tally[TALLY_COLUMNS];

    if (!topdown_of_trace(trace, &topdown, tally))
        return false;
    putc('\n', out);
    topdown_print(out, &topdown, tally, NULL);
    return true;
}

void topdown_put_json(struct json *json, const struct topdown *topdown, const double *tally)
{
    json_begin_array(json, "topdown");
    for (const struct topdown_set *set = topdown->sets; set < topdown->sets + CORE_KIND_COUNT;
         set++) {
        struct topdown_shares shares = topdown_shares_in(set, tally);

        if (shares.slots <= 0)
            continue;
        json_begin_object(json, NULL);
        json_text(json, "core", topdown_methods[set->design].name);
        json_bool(json, "modelled", topdown->is_modelled);
        json_real(json, "slots", shares.slots);
        json_begin_object(json, "percent");
        for (enum slot_use use = USE_RETIRING; use < USE_COUNT; use++) {
            if (!isnan(shares.of[use]))
                json_real(json, words_for(set, use)->key, 100 * shares.of[use]);
        }
        json_end_object(json);
        json_end_object(json);
    }
    json_end_array(json);
}

void topdown_to_json(struct json *json, struct trace *trace)
{
    struct topdown topdown;
    double tally[TALLY_COLUMNS];

    if (topdown_of_trace(trace, &topdown, tally))
        topdown_put_json(json, &topdown, tally);
}
