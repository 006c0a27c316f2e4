#include "tests/pt/made_up.h"

#include <unistd.h>

#include "host/util/mapped_file.h"
#include "lib/string.h"

static void add_frame(struct buffer *file, const struct message_layout *layout, const void *message)
{
    u8 payload[FRAME_MAX_PAYLOAD], sealed[FRAME_MAX_SIZE];
    struct frame frame = {
        .type = layout->type,
        .sequence = (u32)file->size,
        .payload = {payload, message_encode(layout, message, payload, sizeof(payload))}};

    buffer_append(file, sealed, frame_seal(&frame, sealed));
}

static void give_code(struct object *object, struct bytes code)
{
    static const char *const names[] = {"f", "f.cold", "setjmp", "_Unwind_Resume"};
    size_t function_size = code.size / (ARRAY_SIZE(names) + 1);

    object->origin = ORIGIN_TRACE;
    *array_push(&object->tables.segments) =
        (struct segment){0, 0, code.size, code.size, true, code};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        *array_push(&object->tables.functions) =
            (struct symbol){i * function_size, function_size, names[i]};
}

struct trace *made_up_trace(struct bytes code, struct bytes packets)
{
    struct buffer file = {0};

    buffer_append(&file, TRACE_MAGIC, TRACE_MAGIC_SIZE);
    add_frame(&file, &mapping_layout,
              &(struct mapping_message){.start = MADE_UP_ADDRESS,
                                        .size = code.size,
                                        .kind = MAPPING_FILE,
                                        .access = MAPPING_EXECUTE,
                                        .path = bytes_of_text("/program")});
    for (u64 ordinal = 0; ordinal < 2; ordinal++)
        add_frame(&file, &pt_data_layout,
                  &(struct pt_data_message){.thread = FIRST_PROCESS_ID,
                                            .ordinal = ordinal,
                                            .size = packets.size,
                                            .data = packets});

    int descriptor = memory_file("trace", bytes_of_buffer(&file), file.size);
    char *path = xprintf("/proc/self/fd/%d", descriptor);
    struct trace *trace = trace_open(path);

    close(descriptor);
    free(path);
    free(file.data);
    give_code(trace->spaces.mappings.items[0]->object, code);
    return trace;
}

void made_up_processor(struct trace *trace, u32 signature, u64 mtc_period, u64 nominal_ratio)
{
    trace->cpus[0] = pool_alloc(&trace->pool, sizeof(*trace->cpus[0]));
    trace->cpus[0]->cpuid = (struct cpuid_table){3,
                                                 {{.leaf = 0, .eax = 0x15},
                                                  {.leaf = 1, .eax = signature},
                                                  {.leaf = 0x15, .eax = 2, .ebx = 25}}};
    trace->pt_setup.control = rtit_with(RTIT_CTL_BRANCH_EN | RTIT_CTL_TSC_EN | RTIT_CTL_USER,
                                        RTIT_CTL_MTC_FREQ, mtc_period);
    trace->pt_setup.nominal_ratio = nominal_ratio;
}
