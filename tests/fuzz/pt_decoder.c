/* Takes the input's first bytes as a program's code and the rest as its PT, and decodes that. */
#include <unistd.h>

#include "host/export/export.h"
#include "host/report/pt/itrace.h"
#include "host/trace/pt/totals.h"
#include "host/util/mapped_file.h"
#include "host/util/output.h"
#include "lib/string.h"
#include "tests/fuzz/fuzz.h"

#define CODE_ADDRESS  0x1000
#define CODE_SIZE     ((size_t)64)
#define FUNCTION_SIZE 12
#define SKYLAKE       0x506e3 /* its family, model and stepping */

/* PSB, MODE.Exec, a FUP to the code, and PSBEND. */
static const char header[] = "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
                             "\x99\x01\x3d\x00\x10\x02\x23";

static void add_frame(struct buffer *file, const struct message_layout *layout, const void *message)
{
    u8 payload[FRAME_MAX_PAYLOAD], sealed[FRAME_MAX_SIZE];
    struct frame frame = {
        .type = layout->type,
        .sequence = (u32)file->size,
        .payload = {payload, message_encode(layout, message, payload, sizeof(payload))}};

    buffer_append(file, sealed, frame_seal(&frame, sealed));
}

/* As two slices, so that the second meets whatever stack the first has left. */
static struct trace *trace_of(struct bytes input)
{
    struct buffer file = {0}, packets = {0};

    buffer_append(&packets, header, sizeof(header) - 1);
    buffer_append(&packets, input.data, input.size);
    buffer_append(&file, TRACE_MAGIC, TRACE_MAGIC_SIZE);
    add_frame(&file, &mapping_layout,
              &(struct mapping_message){.start = CODE_ADDRESS,
                                        .size = CODE_SIZE,
                                        .kind = MAPPING_FILE,
                                        .access = MAPPING_EXECUTE,
                                        .path = bytes_of_text("/program")});
    for (u64 ordinal = 0; ordinal < 2; ordinal++)
        add_frame(&file, &pt_data_layout,
                  &(struct pt_data_message){.thread = FIRST_PROCESS_ID,
                                            .ordinal = ordinal,
                                            .size = packets.size,
                                            .data = bytes_of_buffer(&packets)});

    int descriptor = memory_file("trace", bytes_of_buffer(&file), file.size);
    char *path = xprintf("/proc/self/fd/%d", descriptor);
    struct trace *trace = trace_open(path);

    close(descriptor);
    free(path);
    free(file.data);
    free(packets.data);
    return trace;
}

static void give_code(struct object *object, const u8 *code)
{
    static const char *const names[] = {"f", "f.cold", "setjmp", "_Unwind_Resume"};

    object->origin = ORIGIN_TRACE;
    *array_push(&object->tables.segments) =
        (struct segment){0, 0, CODE_SIZE, CODE_SIZE, true, {code, CODE_SIZE}};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        *array_push(&object->tables.functions) =
            (struct symbol){i * FUNCTION_SIZE, FUNCTION_SIZE, names[i]};
}

/* That takes another of libipt's decoders. */
static void filter_on_skylake(struct trace *trace)
{
    trace->cpus[0] = pool_alloc(&trace->pool, sizeof(*trace->cpus[0]));
    trace->cpus[0]->cpuid = (struct cpuid_table){1, {{.leaf = 1, .eax = SKYLAKE}}};
    trace->pt_setup.control = rtit_with(RTIT_CTL_BRANCH_EN | RTIT_CTL_TSC_EN | RTIT_CTL_USER,
                                        RTIT_CTL_ADDR_CFG(0), PT_RANGE_STOP);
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
    struct trace *trace = trace_of((struct bytes){data + code_size, size - code_size});
    struct profile_options options = {.key = size % 2 ? KEY_FUNCTION : KEY_ADDRESS};
    FILE *out = output_open("/dev/null");

    memcpy(code, data, code_size);
    give_code(trace->spaces.mappings.items[0]->object, code);
    if (size % 3 == 0)
        filter_on_skylake(trace);
    pt_totals_of(trace);
    views[size / 2 % ARRAY_SIZE(views)](&(struct script){.out = out,
                                                         .trace = trace,
                                                         .options = &options,
                                                         .fields = USUAL_FIELDS,
                                                         .shortest_call_ns = size % 5});
    formats[size / 8 % ARRAY_SIZE(formats)](
        &(struct export){.out = out, .path = "-", .trace = trace, .options = &options});
    fclose(out);
    trace_close(trace);
    return 0;
}
