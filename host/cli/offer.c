#include "host/cli/offer.h"

#include <stdlib.h>
#include <string.h>

#include "host/cli/ibs_offer.h"
#include "host/events/vendor.h"
#include "host/report/branches/info.h"
#include "host/report/pt/info.h"
#include "host/trace/accounts.h"
#include "host/util/text.h"
#include "lib/pmu/second_register.h"

#define ROW               "%-12s "
#define EVENT_ROW         "  %-46s "
#define DESCRIPTION_WIDTH 90

/* Each prints what a CPU's CPUID says of one facility, on the rest of a line. Ends in {0}. */
/* clang-format off */
static const struct {
    const char *name;
    void (*print)(const struct cpuid_table *cpuid);
} other_facilities[] = {
    {"Intel PT", pt_print_offer},
    {"AMD IBS", ibs_print_offer},
    {0},
};
/* clang-format on */

static const char *const core_names[] = {"P-cores", "E-cores"};
static const char *const unit_names[] = {"cpu_core", "cpu_atom"};

static void print_processor(const struct pmu_caps *caps)
{
    char *brand = text_made_safe(bytes_of_text(caps->cpu.brand));

    printf(ROW "%s (family 0x%x, model 0x%x, stepping %u)\n", "Processor", brand, caps->cpu.family,
           caps->cpu.model, caps->cpu.stepping);
    printf(ROW "%s\n", "Model",
           caps->model ? caps->model->name : "unknown, so it has only generic and raw events");
    free(brand);
}

static void print_counters(const struct surveyed_cpu *cpu)
{
    static const char *const amd_designs[] = {[DESIGN_AMD_LEGACY] = "legacy",
                                              [DESIGN_AMD_EXTENDED] = "PerfCtrExt",
                                              [DESIGN_AMD_V2] = "PerfMonV2"};
    const struct pmu_caps *caps = &cpu->counters;

    printf(ROW "%s%s", "Counters", caps->is_hybrid ? core_names[caps->core] : "",
           caps->is_hybrid ? ": " : "");
    if (cpu->health == COUNTERS_ABSENT || caps->design == DESIGN_NONE) {
        puts("none");
        return;
    }
    if (caps->design == DESIGN_INTEL)
        printf("Intel version %u", caps->version);
    else
        printf("AMD %s", amd_designs[caps->design]);
    printf(", %u general of %u bits", pmu_counter_count(caps->general), caps->general_width);
    if (caps->fixed)
        printf(", %u fixed", pmu_counter_count(caps->fixed));
    if (cpu->stalled)
        printf(", and %u that the host holds (see kernel.nmi_watchdog)",
               pmu_counter_count(cpu->stalled));
    puts(cpu->health == COUNTERS_INTERRUPT ? "; overflows interrupt"
                                           : "; they count, but never interrupt, so cannot sample");
}

static void print_pebs(const struct surveyed_cpu *cpu)
{
    const struct pmu_caps *caps = &cpu->counters;
    const struct pebs_caps *pebs = &cpu->pebs;

    printf(ROW "%s%s", "Intel PEBS", caps->is_hybrid ? core_names[caps->core] : "",
           caps->is_hybrid ? ": " : "");
    if (pebs->presence != PEBS_PRESENT) {
        puts(caps->cpu.vendor == VENDOR_INTEL ? pebs_why_absent(caps, pebs) : "none");
        return;
    }
    printf("format %u%s, up to :%.*s", pebs->format, pebs->is_adaptive ? ", adaptive" : "",
           (int)pebs_best_precision(caps, pebs), "ppp");
    if (!pebs->has_addresses || !pebs_timed_load_code(caps->pebs_design))
        puts("; no --mem");
    else
        printf("; --mem samples loads%s\n",
               pebs->format >= PEBS_FIRST_EXACT_FORMAT ? " and stores" : "");
}

static void print_topdown(const struct survey *survey, const struct surveyed_cpu *cpu)
{
    const struct topdown_method *method = &topdown_methods[cpu->topdown];
    const struct pmu_caps *caps = &cpu->counters;

    printf(ROW "%s%s", "Top-down", caps->is_hybrid ? core_names[caps->core] : "",
           caps->is_hybrid ? ": " : "");
    if (!cpu->topdown)
        puts("none");
    else if (survey_finds_old_kernel(survey))
        puts("none: the board's image is too old");
    else
        printf("%s, %u slots a cycle, by %s%s\n", method->name, method->width,
               method->metric_count ? "PERF_METRICS" : "events",
               survey->pmu == PMU_EMULATED ? " (modelled)" : "");
}

void offer_print_facilities(const struct survey *survey)
{
    const struct surveyed_cpu *first = survey->cpus.items;

    printf(ROW "%s%s\n", "Machine", survey->machine,
           survey->pmu == PMU_EMULATED ? ", a virtual PMU" : "");
    print_processor(&first->counters);
    for (enum core_kind core = CORE_MAIN; core < CORE_KIND_COUNT; core++) {
        if (survey_first_of_kind(survey, core))
            print_counters(survey_first_of_kind(survey, core));
    }
    for (enum core_kind core = CORE_MAIN; core < CORE_KIND_COUNT; core++) {
        if (survey_first_of_kind(survey, core))
            print_pebs(survey_first_of_kind(survey, core));
    }
    for (enum core_kind core = CORE_MAIN; core < CORE_KIND_COUNT; core++) {
        if (survey_first_of_kind(survey, core))
            print_topdown(survey, survey_first_of_kind(survey, core));
    }
    printf(ROW, "Branches");
    branches_print_offer(survey->tells_of_branches ? &survey->branches : NULL);
    for (size_t i = 0; other_facilities[i].name; i++) {
        printf(ROW, other_facilities[i].name);
        other_facilities[i].print(&first->cpuid);
    }
}

/* Its heading is printed with its first event. */
struct section {
    const char *word;
    char *heading;
    size_t count;
};

static void begin_section(struct section *section, char *heading)
{
    free(section->heading);
    section->heading = heading;
}

static void print_event(struct section *section, const char *name, const char *alias,
                        const char *remark)
{
    char *names = alias ? xprintf("%s OR %s", name, alias) : xstrdup(name);

    if (strcasestr(names, section->word)) {
        if (section->heading)
            printf("\n%s:\n", section->heading);
        begin_section(section, NULL);
        section->count++;
        printf(*remark ? EVENT_ROW "%s\n" : "  %s%s\n", names, remark);
    }
    free(names);
}

static void print_generic(struct section *section, const struct survey *survey,
                          enum generic_event event)
{
    const struct generic_names *names = &generic_names[event];
    const struct trace like_this = {.pmu = survey->pmu};
    u64 present = 0, able = 0;

    for (size_t i = 0; i < survey->cpus.count; i++) {
        const struct surveyed_cpu *cpu = &survey->cpus.items[i];

        present |= BIT(cpu->counters.core);
        if (survey_support(survey, cpu->counters.core, pmu_generic_code(&cpu->counters, event),
                           0) == SUPPORT_COUNTED)
            able |= BIT(cpu->counters.core);
    }
    if (!able)
        return;

    bool is_modelled = event_name_is_modelled(&like_this, names->name);
    char *remark = able == present ? xstrdup(is_modelled ? "(modelled)" : "")
                                   : xprintf("%s only%s", core_names[able != BIT(CORE_MAIN)],
                                             is_modelled ? " (modelled)" : "");
    print_event(section, names->name, names->alias, remark);
    free(remark);
}

static void print_vendors(struct section *section, const struct survey *survey,
                          const struct pmu_caps *caps, enum event_support support)
{
    struct vendor_events list = {0};
    const char *caveat = "";

    if (support == SUPPORT_UNMODELLED)
        caveat = " that the virtual PMU does not count";
    else if (survey->pmu == PMU_EMULATED)
        caveat = " that count (modelled)";
    begin_section(section, caps->is_hybrid
                               ? xprintf("Events of the %s%s, also as %s/NAME/",
                                         core_names[caps->core], caveat, unit_names[caps->core])
                               : xprintf("Events of %s%s", caps->model->name, caveat));
    vendor_list(&list, caps->model, caps->core);
    for (size_t i = 0; i < list.events.count; i++) {
        const struct vendor_event *event = &list.events.items[i];

        if (survey_support(survey, caps->core, event->code, event->second) != support)
            continue;

        char *safe = text_made_safe(bytes_of_text(event->description));
        char *description = text_cut(safe, DESCRIPTION_WIDTH);

        print_event(section, event->name, NULL,
                    support == SUPPORT_COUNTED ? description : "(not modelled)");
        free(description);
        free(safe);
    }
    vendor_list_free(&list);
}

static const char *limit_of_software_event(const struct software_event *event)
{
    if (event->column == NO_TALLY)
        return "only for record";
    return event->source || event->column == TALLY_TIME ? "" : "only for stat";
}

size_t offer_print_events(const struct survey *survey, const char *word)
{
    struct section section = {.word = word};

    begin_section(&section, xstrdup("Generic events"));
    for (enum generic_event event = GENERIC_CYCLES; event < GENERIC_EVENT_COUNT; event++)
        print_generic(&section, survey, event);

    begin_section(&section, xstrdup("Software events"));
    for (const struct software_event *event = software_events; event->name; event++)
        print_event(&section, event->name, event->alias, limit_of_software_event(event));

    begin_section(&section, xstrdup("Energy events, where the machine has the meter"));
    for (size_t i = 0; i < ENERGY_DOMAIN_COUNT; i++) {
        char *name = xprintf("power/%s/", energy_names[i].event);

        print_event(&section, name, NULL, "only for stat");
        free(name);
    }

    begin_section(&section, xstrdup("Raw events"));
    if (survey->cpus.items->health != COUNTERS_ABSENT) {
        print_event(&section, "rNNNN", NULL, "the unit mask and event select, in hexadecimal");
        print_event(&section, "cpu/event=N,umask=N,cmask=N,edge,inv/", NULL, "the same by field");
    }
    if (survey->cpus.items->health == COUNTERS_INTERRUPT && !survey_finds_old_kernel(survey))
        print_event(&section, "{A,B}:S", NULL, "a group that is read at each sample of A");
    if (survey_support(survey, survey->cpus.items->counters.core, 0, OFFCORE_ANY_DATA_READ) &&
        !survey_finds_old_kernel(survey))
        print_event(&section, "cpu/offcore_rsp=N/", NULL,
                    "offcore responses; frontend=N goes with an event");

    for (enum core_kind core = CORE_MAIN; core < CORE_KIND_COUNT; core++) {
        const struct surveyed_cpu *cpu = survey_first_of_kind(survey, core);

        if (!cpu || !cpu->counters.model)
            continue;
        print_vendors(&section, survey, &cpu->counters, SUPPORT_COUNTED);
        print_vendors(&section, survey, &cpu->counters, SUPPORT_UNMODELLED);
    }
    begin_section(&section, NULL);
    return section.count;
}
