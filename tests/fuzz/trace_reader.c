/* Reads the input as a trace file, and makes every report and export of it. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/export/export.h"
#include "host/export/flame_graph.h"
#include "host/export/mem_html.h"
#include "host/report/annotate/annotate.h"
#include "host/report/branches/ranking.h"
#include "host/report/info.h"
#include "host/report/report.h"
#include "host/report/script.h"
#include "host/report/summary.h"
#include "host/report/waits/ranking.h"
#include "host/trace/branches.h"
#include "host/util/output.h"
#include "lib/string.h"
#include "tests/fuzz/fuzz.h"

#define TYPE_OFFSET     3
#define RUN_OFFSET      4
#define SEQUENCE_OFFSET 8
#define LENGTH_OFFSET   12
#define FROM_HOST       0x80

/* Checksums would stop nearly every mutation, so what looks like a frame is given sound ones. */
static void reseal_frames(u8 *data, size_t size)
{
    for (size_t at = 0; at + FRAME_OVERHEAD <= size;) {
        u8 *start = data + at;
        struct frame frame = {.type = start[TYPE_OFFSET] % FROM_HOST,
                              .from_host = start[TYPE_OFFSET] & FROM_HOST};
        u16 length;

        memcpy(&length, start + LENGTH_OFFSET, sizeof(length));
        memcpy(&frame.run, start + RUN_OFFSET, sizeof(frame.run));
        memcpy(&frame.sequence, start + SEQUENCE_OFFSET, sizeof(frame.sequence));
        frame.payload = (struct bytes){start + FRAME_HEADER_SIZE, length};
        if (start[0] == 0xb7 && length <= MIN(size - at - FRAME_OVERHEAD, FRAME_MAX_PAYLOAD))
            at += frame_seal(&frame, start);
        else
            at++;
    }
}

static struct trace *open_input(const u8 *data, size_t size)
{
    int descriptor = memfd_create("trace", 0);
    char *path = xprintf("/proc/self/fd/%d", descriptor);
    struct buffer file = {0};

    buffer_append(&file, TRACE_MAGIC, TRACE_MAGIC_SIZE);
    buffer_append(&file, data, size);
    reseal_frames(file.data, file.size);
    if (!write_all(descriptor, bytes_of_buffer(&file)))
        abort();

    struct trace *trace = trace_open(path);
    close(descriptor);
    free(file.data);
    free(path);
    return trace;
}

static void make_reports(FILE *out, struct trace *trace, const struct profile_options *options)
{
    struct screen screen = {out, 40, true};

    for (enum report_view view = VIEW_TABLE; view <= VIEW_CALLERS; view++) {
        struct report_options report_options = {
            .profile = *options, .view = view, .least_percent = 1};
        struct report report = report_make(trace, &report_options);

        report_print(&screen, &report);
        report_print_json(out, &report);
        report_release(&report);
    }

    struct diff diff = diff_make(trace, trace, options);
    struct judgement judgement =
        diff_judge(&diff, &options->filter, &(limit_list){&(struct limit){0}, 1, 1});

    diff.shows_all = true;
    diff_print(&screen, &diff, false);
    diff_print_markdown(out, &diff, false, &judgement);
    judgement_release(&judgement);
    flame_graph_write_diff(out, &diff);
    diff_release(&diff);
    info_print(&screen, trace);
    info_print_json(out, trace);
    summary_print(trace);
    script_print_samples(&(struct script){out, trace, options, BIT(FIELD_COUNT) - 1, false, false});
}

static void make_annotations(FILE *out, struct trace *trace, const struct filter *filter)
{
    struct source source = source_choose(trace, filter);
    struct annotation annotation = {
        .figures = {.trace = trace, .source = &source, .filter = filter}};
    struct screen screen = {.out = out, .width = 40, .colour = true};

    figures_gather(&annotation.figures);
    annotation.subjects = subjects_counted(&annotation.figures);
    annotation.shown = MIN(annotation.subjects.count, 3);
    annotation_print(&screen, &annotation);
    annotation.hides_instructions = true;
    annotation_print(&screen, &annotation);
    annotation_print_json(out, &annotation);
    annotation_release(&annotation);
}

static void make_memory_reports(FILE *out, struct trace *trace, const struct filter *filter)
{
    struct screen screen = {out, 40, true};
    struct mem_analysis *analysis = mem_analyse(trace, filter, RANK_BY_LATENCY);
    struct mem_view view = {analysis, NULL, 10};

    mem_print(&screen, &view);
    mem_write_html(out, &view);
    for (size_t i = 0; i < MIN(analysis->objects.count, view.most_rows); i++) {
        view.object = &analysis->objects.items[i];
        mem_print(&screen, &view);
    }
    mem_dump(out, trace, filter);
    mem_analysis_free(analysis);
}

static void make_wait_reports(FILE *out, struct trace *trace, const struct filter *filter)
{
    struct wait_ranking ranking = ranking_make(trace, filter);

    ranking_print(&(struct screen){.out = out, .width = 40}, &ranking, (struct ranking_limits){0});
    ranking_print_json(out, &ranking, (struct ranking_limits){0});
    ranking_release(&ranking);
}

static void make_branch_reports(FILE *out, struct trace *trace, const struct filter *filter)
{
    struct branch_counts counts = branch_counts_of_samples(trace, filter, UINT64_MAX);

    branches_print(&(struct screen){.out = out, .width = 40}, &counts, (struct branch_limits){0});
    branches_print_json(out, &counts, (struct branch_limits){0});
    branch_counts_release(&counts);
}

static void make_exports(FILE *out, struct trace *trace, const struct profile_options *options)
{
    static void (*const formats[])(const struct export *) = {
        export_folded,   export_svg,  export_html,     export_pprof,
        export_perfetto, export_perf, export_callgrind};
    struct export export = {
        .out = out, .path = "-", .trace = trace, .options = options, .title = ""};

    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        formats[i](&export);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    struct trace *trace = open_input(data, size);
    FILE *out = output_open("/dev/null");
    struct profile_options options = {
        .key = (enum code_key)(size % KEY_NONE),
        .grouping = size / 8 % 2 ? GROUP_BY_THREAD | GROUP_BY_CPU : 0,
        .inlining = (enum inlining)(size % (INLINED_HIDDEN + 1)),
    };

    make_reports(out, trace, &options);
    make_annotations(out, trace, &options.filter);
    if (trace_has_memory_samples(trace))
        make_memory_reports(out, trace, &options.filter);
    if (trace_has_waits(trace))
        make_wait_reports(out, trace, &options.filter);
    if (trace_has_branches(trace))
        make_branch_reports(out, trace, &options.filter);
    make_exports(out, trace, &options);
    fclose(out);
    trace_close(trace);
    return 0;
}
