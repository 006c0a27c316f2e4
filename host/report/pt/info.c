#include "host/report/pt/info.h"

#include <inttypes.h>

#include "host/trace/pt/chunks.h"
#include "host/trace/pt/totals.h"
#include "host/util/log.h"
#include "host/util/quantity.h"
#include "host/util/text.h"

/* As --pt would take them. */
static const char *terms_of(struct trace *trace)
{
    const struct pt_setup_message *setup = &trace->pt_setup;
    const char *terms =
        pool_printf(&trace->pool, "mode=%s,per=%s,size=%" PRIu64 "K,regions=%" PRIu64,
                    pt_mode_name(setup->mode), setup->per_thread ? "thread" : "cpu",
                    setup->size / KIB, setup->regions);

    for (const struct pt_term *term = pt_terms; term->name; term++) {
        u64 value = rtit_get(setup->control, term->field);

        if (value && rtit_get(term->field, term->field) == 1)
            terms = pool_printf(&trace->pool, "%s,%s", terms, term->name);
        else if (value)
            terms = pool_printf(&trace->pool, "%s,%s=%" PRIu64, terms, term->name, value);
    }
    return terms;
}

static const char *phrase_for_totals(struct trace *trace, const struct pt_totals *totals)
{
    const char *gaps = totals->gaps ? pool_printf(&trace->pool, "%s gap%s",
                                                  grouped(totals->gaps).text, plural(totals->gaps))
                                    : "no gaps";
    const char *snapshots = totals->snapshots > 1 ? pool_printf(&trace->pool, " in %s snapshots",
                                                                grouped(totals->snapshots).text)
                                                  : "";

    if (totals->overflows)
        gaps = pool_printf(&trace->pool, "%s (%s from overflows in the processor)", gaps,
                           grouped(totals->overflows).text);
    return pool_printf(&trace->pool, "%s of packets%s, with %s", format_size(totals->bytes).text,
                       snapshots, gaps);
}

static void add_facts(struct overview *overview)
{
    struct trace *trace = overview->trace;
    struct pt_totals totals = pt_totals_of(trace);

    if (!trace_has_pt(trace))
        return;
    overview_add(overview, "Intel PT", "%s%s", phrase_for_totals(trace, &totals),
                 trace->pmu == PMU_EMULATED ? "; its times are the emulator's" : "");
    overview_add(overview, "PT terms", "%s%s", terms_of(trace),
                 trace->pt_setup.control & RTIT_CTL_ADDR_CFGS ? ", with address ranges" : "");
}

static void add_keys(struct trace *trace, struct json *json)
{
    struct pt_totals totals = pt_totals_of(trace);

    json_number(json, "pt_bytes", totals.bytes);
    json_number(json, "pt_gaps", totals.gaps);
    json_number(json, "pt_overflows", totals.overflows);
    json_text(json, "pt_terms", trace_has_pt(trace) ? terms_of(trace) : NULL);
}

const struct info_part pt_info_part = {add_facts, add_keys};

void pt_print_summary(struct trace *trace)
{
    struct pt_totals totals = pt_totals_of(trace);
    u64 mode = trace->pt_setup.mode;

    if (!trace_has_pt(trace))
        return;
    log_note("Intel PT: %s", phrase_for_totals(trace, &totals));
    if (totals.gaps > totals.overflows)
        log_note("%s; raise `size` in --pt to keep more",
                 mode == PT_MODE_CIRCULAR ? "a circular buffer keeps only the newest trace"
                 : mode == PT_MODE_STOP   ? "tracing stopped when the buffer was full"
                                          : "a buffer filled before the program could be held");
}

/* Such as "0|3-5". */
static void print_values(const char *term, u16 allowed)
{
    printf(", %s=", term);
    for (unsigned value = 0; allowed >> value; value++) {
        unsigned last = value;

        if (!(allowed & BIT(value)))
            continue;
        while (allowed & BIT(last + 1))
            last++;
        printf("%u", value);
        if (last > value)
            printf("-%u", last);
        if (allowed >> (last + 1))
            putchar('|');
        value = last;
    }
}

void pt_print_offer(const struct cpuid_table *cpuid)
{
    struct pt_caps caps = pt_caps_of(cpuid);

    if (!caps.topa) {
        puts("none");
        return;
    }
    printf("%s ToPA, %u address ranges%s", caps.topa_multi_entry ? "multi-entry" : "single-entry",
           caps.range_count, caps.cr3_filter ? ", cr3" : "");
    if (caps.mtc)
        print_values("mtc_period", caps.mtc_periods);
    if (caps.cyc_and_psb) {
        print_values("cyc_thresh", caps.cyc_thresholds);
        print_values("psb_period", caps.psb_periods);
    }
    putchar('\n');
}
