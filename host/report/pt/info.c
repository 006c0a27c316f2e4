#include "host/report/pt/info.h"

#include <inttypes.h>

#include "host/trace/counts/kept.h"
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

static u64 instructions_in(const struct path_counts *counts)
{
    u64 sum = 0;

    for (size_t i = 0; i < counts->by_context.count; i++)
        sum += counts->by_context.items[i].instructions;
    return sum;
}

static const char *phrase_for_counts(struct trace *trace)
{
    const struct path_counts *counts = trace_counts(trace);
    u64 instructions = instructions_in(counts), breaks = pt_break_count(&counts->breaks);
    const char *verdict = "counted exactly";

    if (breaks)
        verdict = pool_printf(&trace->pool, "which leaves out what ran in %s gap%s",
                              grouped(breaks).text, plural(breaks));
    else if (!trace_counts_are_exact(trace))
        verdict = "which may be too few, since the trace is incomplete";
    return pool_printf(&trace->pool, "%s instruction%s, %s; its %s of packets were dropped",
                       grouped(instructions).text, plural(instructions), verdict,
                       format_size(counts->packet_bytes).text);
}

static void add_facts(struct overview *overview)
{
    struct trace *trace = overview->trace;
    struct pt_totals totals = pt_totals_of(trace);

    if (trace_has_counts(trace))
        overview_add(overview, "Intel PT", "%s", phrase_for_counts(trace));
    else if (trace_has_pt(trace))
        overview_add(overview, "Intel PT", "%s%s", phrase_for_totals(trace, &totals),
                     trace->pmu == PMU_EMULATED ? "; its times are the emulator's" : "");
    else
        return;
    overview_add(overview, "PT terms", "%s%s", terms_of(trace),
                 trace->pt_setup.control & RTIT_CTL_ADDR_CFGS ? ", with address ranges" : "");
}

static void put_counts(struct trace *trace, struct json *json)
{
    const struct path_counts *counts = trace_counts(trace);

    json_begin_object(json, "counts");
    json_bool(json, "exact", trace_counts_are_exact(trace));
    json_number(json, "instructions", instructions_in(counts));
    json_number(json, "decoder_errors", counts->breaks.errors);
    json_number(json, "packet_bytes", counts->packet_bytes);
    json_bool(json, "recursion_folded", counts->is_folded);
    json_end_object(json);
}

static void add_keys(struct trace *trace, struct json *json)
{
    struct pt_totals totals = pt_totals_of(trace);

    if (trace_has_counts(trace)) {
        put_counts(trace, json);
        totals.gaps = trace_counts(trace)->breaks.gaps;
        totals.overflows = trace_counts(trace)->breaks.overflows;
    }
    json_number(json, "pt_bytes", totals.bytes);
    json_number(json, "pt_gaps", totals.gaps);
    json_number(json, "pt_overflows", totals.overflows);
    json_text(json, "pt_terms",
              trace_has_pt(trace) || trace_has_counts(trace) ? terms_of(trace) : NULL);
}

const struct info_part pt_info_part = {add_facts, add_keys};

void pt_print_summary(struct trace *trace)
{
    struct pt_totals totals = pt_totals_of(trace);
    u64 mode = trace->pt_setup.mode;

    if (trace_has_counts(trace))
        log_note("Intel PT: %s", phrase_for_counts(trace));
    if (!trace_has_pt(trace))
        return;
    log_note("Intel PT: %s", phrase_for_totals(trace, &totals));
    if (totals.gaps > totals.overflows)
        log_note("%s; raise `size` in --pt to keep more",
                 mode == PT_MODE_CIRCULAR ? "a circular buffer keeps only the newest trace"
                 : mode == PT_MODE_STOP   ? "tracing stopped when the buffer was full"
                                          : "a buffer filled before the program could be held");
}

void pt_warn_of_inexact_counts(struct trace *trace)
{
    if (!trace_has_counts(trace) || trace_counts_are_exact(trace))
        return;
    pt_warn_of_breaks(trace, &trace_counts(trace)->breaks);
    log_warning("the counts in %s are not exact, since part of the path was lost", trace->path);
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
