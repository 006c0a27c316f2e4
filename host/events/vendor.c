#include "host/events/vendor.h"

#include <ctype.h>
#include <perfmon/pfmlib.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "host/events/corrections.h"
#include "host/util/log.h"
#include "lib/pmu/constraints.h"
#include "lib/pmu/second_register.h"

#define RING_BITS (CONTROL_USER | CONTROL_KERNEL)

/* Intel's names for the fixed counters' events, which libpfm4 has for only some processors. */
static const struct {
    const char *name;
    enum generic_event generic;
} fixed_events[] = {
    {"inst_retired.any", GENERIC_INSTRUCTIONS},
    {"cpu_clk_unhalted.thread", GENERIC_CYCLES},
    {"cpu_clk_unhalted.ref_tsc", GENERIC_REF_CYCLES},
};

/* Only this variable opens the tables of processors other than the one that we run on. */
static void start_library(void)
{
    static const char variable[] = "LIBPFM_ENCODE_INACTIVE";
    static bool started;
    bool was_set = getenv(variable);

    if (started)
        return;
    setenv(variable, "1", true);
    int error = pfm_initialize();

    if (!was_set)
        unsetenv(variable);
    if (error != PFM_SUCCESS)
        fail("libpfm4 does not start: %s; use generic or raw events", pfm_strerror(error));
    started = true;
}

static bool find_table(const struct pmu_model *model, enum core_kind core, pfm_pmu_info_t *table)
{
    const char *names = model->cores[core].libpfm;

    start_library();
    for (size_t length; names && *names; names += length + (names[length] == ' ')) {
        length = strcspn(names, " ");
        for (unsigned number = 0; number < PFM_PMU_MAX; number++) {
            *table = (pfm_pmu_info_t){.size = sizeof(*table)};
            if (pfm_get_pmu_info((pfm_pmu_t)number, table) == PFM_SUCCESS &&
                strlen(table->name) == length && !strncmp(table->name, names, length))
                return true;
        }
    }
    return false;
}

static void add_name(struct vendor_events *list, char *name, const char *description)
{
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((u8)*letter);
    *array_push(&list->events) = (struct vendor_event){name, description, 0, 0};
}

static void list_unit_masks(struct vendor_events *list, const pfm_event_info_t *event)
{
    size_t before = list->events.count;

    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t part = {.size = sizeof(part)};

        if (pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &part) == PFM_SUCCESS &&
            part.type == PFM_ATTR_UMASK)
            add_name(list, xprintf("%s.%s", event->name, part.name), part.desc);
    }
    if (list->events.count == before)
        add_name(list, xstrdup(event->name), event->desc);
}

static u64 code_in(u64 control)
{
    return control & ~(RING_BITS | CONTROL_INTERRUPT | CONTROL_ENABLE);
}

struct encoding {
    u64 control, second;
};

/* Gives libpfm4's errors, and its "too small" for a second register that we cannot set. */
static int encode(const struct pmu_model *model, enum core_kind core, const pfm_pmu_info_t *table,
                  const char *name, struct encoding *encoding)
{
    enum rule_set rules = model->cores[core].rules;
    u64 codes[2] = {0}, *control = &codes[0];
    char *asked = xprintf("%s::%s", table->name, name), *full_name = NULL;
    pfm_pmu_encode_arg_t result = {
        .codes = codes, .count = ARRAY_SIZE(codes), .size = sizeof(result)};
    int error = pfm_get_os_event_encoding(asked, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &result);

    /* Only now: libpfm4 4.13 frees the wrong pointer if it has made the name and then fails. */
    result.fstr = &full_name;
    if (error == PFM_SUCCESS)
        error = pfm_get_os_event_encoding(asked, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &result);
    if (error == PFM_SUCCESS && model->vendor == VENDOR_INTEL &&
        !correct_intel_code(full_name, control))
        error = PFM_ERR_NOTSUPP;
    if (error == PFM_SUCCESS && pmu_needs_second_register(rules, *control))
        codes[1] = missing_second_value(full_name) ?: codes[1];
    if (error == PFM_SUCCESS && (codes[1] || pmu_needs_second_register(rules, *control)) &&
        !(codes[1] && second_register_suits(rules, *control, codes[1])))
        error = PFM_ERR_TOOSMALL;
    *encoding = (struct encoding){codes[0], codes[1]};
    free(full_name);
    free(asked);
    return error;
}

void vendor_list(struct vendor_events *list, const struct pmu_model *model, enum core_kind core)
{
    pfm_pmu_info_t table;
    struct encoding encoding;

    if (!find_table(model, core, &table))
        return;
    for (int index = table.first_event; index >= 0; index = pfm_get_event_next(index)) {
        pfm_event_info_t event = {.size = sizeof(event)};
        size_t kept = list->events.count;

        if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
            continue;

        size_t first = kept;
        list_unit_masks(list, &event);
        for (size_t i = first; i < list->events.count; i++) {
            struct vendor_event *named = &list->events.items[i];

            if (encode(model, core, &table, named->name, &encoding) == PFM_SUCCESS) {
                named->code = code_in(encoding.control);
                named->second = encoding.second;
                list->events.items[kept++] = *named;
            } else {
                free(named->name);
            }
        }
        list->events.count = kept;
    }
}

void vendor_list_free(struct vendor_events *list)
{
    for (size_t i = 0; i < list->events.count; i++)
        free(list->events.items[i].name);
    free(list->events.items);
    *list = (struct vendor_events){0};
}

static _Noreturn void refuse(const struct event *event, const struct pmu_model *model, int error)
{
    struct suggestion nearest = {.typed = event->vendor_name};
    struct vendor_events known = {0};
    const char *kind = event->request.cores == BIT(CORE_EFFICIENT) ? "'s E-cores" : "";

    if (error == PFM_ERR_TOOSMALL)
        fail("-e %s: that event needs a second register, for which libpfm4 has no value that "
             "counts; give a code with offcore_rsp= or frontend=, or use mem-loads/ldlat=N/p",
             event->name);
    if (error == PFM_ERR_NOTSUPP)
        fail("-e %s: libpfm4 has no code for it that a counter takes; give a raw code, such as "
             "r01c2",
             event->name);
    for (enum core_kind core = CORE_MAIN; core < CORE_KIND_COUNT; core++) {
        if (event->request.cores & BIT(core))
            vendor_list(&known, model, core);
    }
    if (!known.events.count)
        fail("-e %s: this libpfm4 has no event names for %s%s; use a generic name, or a raw code "
             "such as r01c2",
             event->name, model->name, kind);
    events_offer_names(&nearest);
    for (size_t i = 0; i < known.events.count; i++)
        suggestion_offer(&nearest, known.events.items[i].name);
    if (nearest.best)
        fail("-e %s: no such event on %s%s; did you mean %s?", event->name, model->name, kind,
             nearest.best);
    fail("-e %s: no such event on %s%s; `baretrace list` shows what there is", event->name,
         model->name, kind);
}

static bool resolve_fixed(struct event *event, const struct pmu_model *model)
{
    for (size_t i = 0; i < ARRAY_SIZE(fixed_events) && model->vendor == VENDOR_INTEL; i++) {
        if (!strcasecmp(event->vendor_name, fixed_events[i].name))
            event->request.generic = fixed_events[i].generic;
    }
    return event->request.generic;
}

static void take_control(struct counter_request_message *request, enum core_kind core,
                         struct encoding encoding)
{
    u64 control = encoding.control;

    *(core == CORE_MAIN ? &request->main_second : &request->efficient_second) = encoding.second;
    *(core == CORE_MAIN ? &request->main_code : &request->efficient_code) = code_in(control);
    if ((control & RING_BITS) != RING_BITS) /* libpfm4's own u=1 or k=1 */
        request->rings = control & CONTROL_USER ? RING_USER : RING_KERNEL;
}

void vendor_resolve(struct event *event, const struct pmu_model *model)
{
    int error = PFM_ERR_NOTFOUND;
    u64 cores = 0;

    if (resolve_fixed(event, model))
        return;
    for (enum core_kind core = CORE_MAIN; core < CORE_KIND_COUNT; core++) {
        pfm_pmu_info_t table;
        struct encoding encoding;

        if (!(event->request.cores & BIT(core)) || !find_table(model, core, &table))
            continue;
        error = encode(model, core, &table, event->vendor_name, &encoding);
        if (error == PFM_SUCCESS) {
            take_control(&event->request, core, encoding);
            cores |= BIT(core);
        }
    }
    if (!cores)
        refuse(event, model, error);
    event->request.cores = cores;
}
