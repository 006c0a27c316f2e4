/*
 * Takes the input's first bytes as a program's code and the rest as its PT, and decodes that. Our
 * decoder must agree with libipt.
 */
#include "host/export/export.h"
#include "host/report/pt/itrace.h"
#include "host/trace/counts/path_counts.h"
#include "host/trace/pt/totals.h"
#include "host/util/output.h"
#include "lib/string.h"
#include "tests/fuzz/fuzz.h"
#include "tests/pt/judge.h"
#include "tests/pt/made_up.h"

#define CODE_SIZE    ((size_t)64)
#define MOST_DAMAGED ((size_t)2) /* bytes of the counts */

/* PSB, MODE.Exec, a FUP to the code, and PSBEND. */
static const char header[] = "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
                             "\x99\x01\x3d\x00\x10\x02\x23";

static struct trace *trace_of(const u8 *code, struct bytes input)
{
    struct buffer packets = {0};

    buffer_append(&packets, header, sizeof(header) - 1);
    buffer_append(&packets, input.data, input.size);

    struct trace *trace = made_up_trace((struct bytes){code, CODE_SIZE}, bytes_of_buffer(&packets));

    free(packets.data);
    return trace;
}

/* A filter on Skylake takes another of libipt's decoders. */
static void choose_processor(struct trace *trace, size_t choice)
{
    if (choice % 3 != 1)
        made_up_processor(trace, SKYLAKE, choice / 3 % 16, choice % 7);
    if (choice % 3 == 0)
        trace->pt_setup.control =
            rtit_with(trace->pt_setup.control, RTIT_CTL_ADDR_CFG(0), PT_RANGE_STOP);
}

/* As if --exact had stored the counts, and the input's last bytes had then damaged them. */
static void replace_packets_by_counts(struct trace *trace, struct bytes input)
{
    struct path_counts *counts = path_count(trace, &EXACT_SHAPE);
    struct buffer coded = {0};

    path_counts_encode(counts, &coded);
    path_counts_free(counts);
    for (size_t i = 1; i < MIN(input.size, 2 * MOST_DAMAGED); i += 2)
        coded.data[coded.size - 1 - input.data[input.size - i] % coded.size] ^=
            input.data[input.size - i - 1];
    path_counts_free(trace->counts);
    trace->counts = path_counts_decode(trace, bytes_of_buffer(&coded));
    trace->frames_of_type[MSG_PATH_COUNTS] = 1;
    free(coded.data);
}

/* The input's size chooses what is done with it. */
int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    static void (*const views[])(const struct script *) = {
        itrace_print_instructions, itrace_print_branches, itrace_print_calls, itrace_print_packets};
    static void (*const formats[])(const struct export *) = {export_folded, export_perfetto,
                                                             export_perf, export_pt};
    u8 code[CODE_SIZE] = {0};
    size_t code_size = MIN(size / 2, CODE_SIZE);

    memcpy(code, data, code_size);

    struct trace *trace = trace_of(code, (struct bytes){data + code_size, size - code_size});
    struct profile_options options = {.key = size % 2 ? KEY_FUNCTION : KEY_ADDRESS};
    FILE *out = output_open("/dev/null");

    choose_processor(trace, size);
    if (judge_pt(trace).disagreements)
        abort();
    pt_totals_of(trace);
    views[size / 2 % ARRAY_SIZE(views)](&(struct script){.out = out,
                                                         .trace = trace,
                                                         .options = &options,
                                                         .fields = USUAL_FIELDS,
                                                         .shortest_call_ns = size % 5});

    struct export export = {.out = out, .path = "-", .trace = trace, .options = &options};

    formats[size / 8 % ARRAY_SIZE(formats)](&export);
    if (size % 7 < 2) {
        replace_packets_by_counts(trace, (struct bytes){data, size});
        export_folded(&export);
        export_callgrind(&export);
    }
    fclose(out);
    trace_close(trace);
    return 0;
}
