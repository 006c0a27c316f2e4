#include "host/cli/pt_options.h"

#include <stdlib.h>
#include <string.h>

#include "host/pack/functions.h"
#include "host/util/log.h"
#include "host/util/quantity.h"
#include "host/util/suggest.h"
#include "lib/wire/pt.h"

#define CPU_BUFFER_SIZE    (4 * MIB)
#define THREAD_BUFFER_SIZE MIB
#define USUAL_REGIONS      16

struct filter_option {
    u64 range;
    const char *function; /* NULL for one given by address */
    u64 start, size;
};

static struct pt_request_message request;
static bool is_wanted, has_mode, is_exact;
static struct filter_option filters[PT_MAX_RANGES];
static size_t filter_count;
static struct word_list snapshot_functions;
static struct slow_call_message slow_call;

static const char *const buffer_terms[] = {"mode", "per", "size", "regions", NULL};

static _Noreturn void fail_on_term(const struct option_use *use, const char *name)
{
    struct suggestion suggestion = {.typed = name};

    for (const struct pt_term *term = pt_terms; term->name; term++)
        suggestion_offer(&suggestion, term->name);
    for (const char *const *term = buffer_terms; *term; term++)
        suggestion_offer(&suggestion, *term);
    if (suggestion.best)
        option_fail(use, "there is no term `%s`; did you mean `%s`?", name, suggestion.best);
    option_fail(use, "there is no term `%s`; --help lists the terms", name);
}

static void take_control_term(const struct option_use *use, const char *name, const char *text)
{
    const struct pt_term *term = pt_terms;
    u64 value = 1;

    while (term->name && strcmp(term->name, name) != 0)
        term++;
    if (!term->name)
        fail_on_term(use, name);

    u64 most = rtit_get(term->field, term->field);
    if (text ? !parse_number(text, &value) || value > most : most > 1)
        option_fail(use, "`%s` takes a number from 0 to %u", name, (unsigned)most);
    request.control = rtit_with(request.control, term->field, value);
    request.stated |= term->field;
}

static u64 take_mode(const struct option_use *use, const char *text)
{
    for (u64 mode = 0; mode < PT_MODE_COUNT; mode++) {
        if (!strcmp(text, pt_mode_name(mode)))
            return mode;
    }
    option_fail(use, "`mode` is stream, circular or stop");
}

static void take_term(const struct option_use *use, const char *name, const char *text)
{
    const char *value = text ? text : "";

    if (!strcmp(name, "mode")) {
        request.mode = take_mode(use, value);
        has_mode = true;
    } else if (!strcmp(name, "per")) {
        request.per_thread = !strcmp(value, "thread");
        if (!request.per_thread && strcmp(value, "cpu") != 0)
            option_fail(use, "`per` is thread or cpu");
    } else if (!strcmp(name, "size")) {
        if (!parse_size(value, &request.size) || !request.size)
            option_fail(use, "`size` takes a size, such as size=16M");
    } else if (!strcmp(name, "regions")) {
        if (!parse_number(value, &request.regions) || !request.regions)
            option_fail(use, "`regions` takes a number, such as regions=16");
    } else {
        take_control_term(use, name, text);
    }
}

static void take_terms(const struct option_use *use)
{
    char *list = xstrdup(use->value ? use->value : ""), *rest = list;

    is_wanted = true;
    for (char *value; (value = strsep(&rest, ","));) {
        const char *name = strsep(&value, "=");

        if (*name || value)
            take_term(use, name, value);
    }
    free(list);
}

/* START-END or START/SIZE. */
static void take_addresses(const struct option_use *use, const char *text,
                           struct filter_option *filter)
{
    char *end;

    filter->start = strtoull(text, &end, 0);

    char separator = end[strspn(end, " ")];
    u64 second = separator ? strtoull(end + strspn(end, " ") + 1, &end, 0) : 0;

    if (separator == '/')
        filter->size = second;
    else if (separator == '-' && second > filter->start)
        filter->size = second - filter->start;
    if (*end || !filter->size)
        option_fail(use, "expected 0xSTART-0xEND, with the end above the start, or 0xSTART/SIZE");
}

static bool skip_word(const char **text, const char *word)
{
    bool is_there = !strncmp(*text, word, strlen(word));

    if (is_there)
        *text += strlen(word);
    return is_there;
}

/* "filter " and "tracestop " are perf's spellings. */
static void take_filter(const struct option_use *use)
{
    const char *text = use->value;
    bool stops = skip_word(&text, "stop ") || skip_word(&text, "tracestop ");

    if (filter_count == PT_MAX_RANGES)
        option_fail(use, "no processor has more than %d address ranges", PT_MAX_RANGES);

    struct filter_option *filter = &filters[filter_count];
    filter->range = filter_count++;
    skip_word(&text, "filter ");
    if (*text >= '0' && *text <= '9')
        take_addresses(use, text, filter);
    else
        filter->function = text;
    request.control = rtit_with(request.control, RTIT_CTL_ADDR_CFG(filter->range),
                                stops ? PT_RANGE_STOP : PT_RANGE_FILTER);
}

static void settle_buffer(void)
{
    struct pt_refusal refusal;

    if (!request.size)
        request.size = request.per_thread ? THREAD_BUFFER_SIZE : CPU_BUFFER_SIZE;
    if (!request.regions) {
        request.regions = USUAL_REGIONS;
        while (request.regions > PT_MIN_REGIONS &&
               request.size / request.regions < PT_MIN_REGION_SIZE)
            request.regions /= 2;
    }
    if (!pt_accepts_buffer(request.size, request.regions, &refusal))
        fail("--pt: %s", refusal.text);
}

static bool has_filter(void)
{
    for (unsigned i = 0; i < PT_MAX_RANGES; i++) {
        if (rtit_get(request.control, RTIT_CTL_ADDR_CFG(i)) == PT_RANGE_FILTER)
            return true;
    }
    return false;
}

/* MTC packets go on outside a filter, at 6 MB a second or more, and would swamp what it keeps. */
static void settle_timing(void)
{
    if (!has_filter() || request.stated & (RTIT_CTL_MTC_EN | RTIT_CTL_MTC_FREQ))
        return;
    request.stated |= RTIT_CTL_MTC_EN;
    if (!(request.stated & (RTIT_CTL_TSC_EN | RTIT_CTL_CYC_EN | RTIT_CTL_CYC_THRESH)))
        log_note("with --filter the trace has too few timestamps to time calls; --pt=mtc adds "
                 "them, at 6 MB a second or more");
}

/* Counts need every branch, and times only to tell which code was mapped. */
static void settle_exact(void)
{
    u64 timing = RTIT_CTL_MTC_EN | RTIT_CTL_MTC_FREQ | RTIT_CTL_CYC_EN | RTIT_CTL_CYC_THRESH;

    option_reject("snapshot-at", "with --exact, which counts the whole run");
    if (request.mode != PT_MODE_STREAM)
        fail("--exact counts the whole run, and mode=%s keeps a part; leave that term out",
             pt_mode_name(request.mode));
    if (request.stated & ~request.control & RTIT_CTL_BRANCH_EN)
        fail("--exact counts from the branches; leave out branch=0");
    if (request.control & timing)
        fail("--exact keeps no times; leave out the terms mtc and cyc, or record with --pt alone");
    request.stated |= RTIT_CTL_MTC_EN;
    request.keeps_counts = true;
}

static void check_options(void)
{
    if (is_exact)
        settle_exact();
    if (!snapshot_functions.words.count)
        option_reject("longer-than", "without --snapshot-at");
    is_wanted |= is_exact || filter_count || snapshot_functions.words.count;
    if (!is_wanted)
        return;
    if (snapshot_functions.words.count && !has_mode)
        request.mode = PT_MODE_CIRCULAR;
    if (request.mode != PT_MODE_CIRCULAR)
        option_reject("snapshot-at", "unless --pt has mode=circular");
    settle_buffer();
    settle_timing();
}

static const struct option_spec specs[] = {
    {"pt", 0, "[=TERMS]",
     "trace every instruction with Intel PT. The terms, with commas between: user, kernel, "
     "mode=stream|circular|stop, per=cpu|thread, size=SIZE, regions=N, cr3, and perf's branch, "
     "tsc, mtc, mtc_period=N, cyc, cyc_thresh=N, psb_period=N and noretcomp; TERM=0 for off",
     take_terms, .target = NULL},
    {"exact", 0, NULL,
     "count every instruction and call with Intel PT, and keep the counts in the place of the "
     "packets",
     take_flag, .target = &is_exact},
    {"filter", 0, "FUNCTION[@FILE]",
     "trace with Intel PT only this function, or the addresses 0xSTART-0xEND; with \"stop \" in "
     "front, stop "
     "tracing there. Once for each of the processor's address ranges",
     take_filter, .target = NULL},
    {"snapshot-at", 0, "FUNCTION[@FILE]",
     "keep PT in a circular buffer, and send it each time this function is entered", take_word,
     .target = &snapshot_functions},
    {"longer-than", 0, "TIME",
     "with --snapshot-at, send it only as a call returns that took longer than this, such as 5ms",
     take_seconds, .target = &slow_call.longer_than_ns},
    {0},
};

const struct option_group pt_options = {"Intel PT", specs, check_options};

static unsigned needs(void)
{
    return is_wanted ? FACILITY_PT : 0;
}

static void send_range(void *context, const struct function_place *place,
                       const struct frame_sink *sink)
{
    const struct filter_option *filter = context;
    struct pt_filter_message message = {filter->range, place->offset, place->size, place->hash};

    if (!place->size)
        fail("--filter %s: its symbol has no size; give the range as 0xSTART-0xEND",
             filter->function);
    sink_message(sink, &pt_filter_layout, &message);
}

static void add_snapshots(struct job *job)
{
    enum probe_role role = option_given("longer-than") ? PROBE_SLOW_RETURN : PROBE_SNAPSHOT;

    if (role == PROBE_SLOW_RETURN)
        bake_message(&job->messages, &slow_call_layout, &slow_call);
    for (size_t i = 0; i < snapshot_functions.words.count; i++)
        job_add_probe(job, "--snapshot-at", snapshot_functions.words.items[i], role);
}

static void add_to_job(struct job *job, const struct machine *machine)
{
    (void)machine;
    bake_message(&job->messages, &pt_request_layout, &request);
    for (struct filter_option *filter = filters; filter < filters + filter_count; filter++) {
        struct pt_filter_message by_address = {filter->range, filter->start, filter->size, {0}};

        if (filter->function)
            job_find_function(job, "--filter", filter->function, send_range, filter);
        else
            bake_message(&job->messages, &pt_filter_layout, &by_address);
    }
    add_snapshots(job);
}

const struct facility pt_facility = {needs, add_to_job};
