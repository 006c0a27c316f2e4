/* Writes the input, piece by piece, as a perf map and as a jitdump, and asks for every name. */
#include <stdlib.h>

#include "host/trace/jit/files.h"
#include "host/trace/trace.h"
#include "tests/fuzz/fuzz.h"

#define TICKS_A_WRITE 1000
#define PIECE_SIZES   61

static void write_file(struct trace *trace, enum jit_format format, struct bytes content)
{
    size_t piece_size = content.size % 2 ? content.size : content.size % PIECE_SIZES + 1;
    struct jit_data_message message = {.file = format, .format = format, .writer = 1};

    for (; message.offset < content.size; message.offset += message.data.size) {
        message.clock = message.time += TICKS_A_WRITE;
        message.data = (struct bytes){content.data + message.offset,
                                      MIN(piece_size, content.size - message.offset)};
        jit_files_take(trace, &message);
    }
}

/* Whatever was told of must have some name at both its ends, at any time. */
static void name_code(struct trace *trace, const struct space *space, struct jit_code *code)
{
    const u64 times[] = {0, code->time, UINT64_MAX};
    const u64 ends[] = {code->start, code->start + code->size - 1};

    for (size_t i = 0; i < ARRAY_SIZE(times) * ARRAY_SIZE(ends); i++) {
        struct time_span holds = {0, UINT64_MAX};
        u64 address = ends[i % ARRAY_SIZE(ends)];
        struct jit_code *found =
            jit_code_at(trace, space, address, times[i / ARRAY_SIZE(ends)], &holds);

        if (!found || !object_place(jit_object(trace, found), address)->symbol)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    struct trace *trace = trace_new();
    const struct space *space = spaces_get(&trace->spaces, 0);

    trace->run.tsc_hz = NS_PER_SECOND;
    write_file(trace, JIT_PERF_MAP, (struct bytes){data, size});
    write_file(trace, JIT_DUMP, (struct bytes){data, size});
    jit_files_finish(trace);

    const jit_code_list *codes = jit_dumped_in(trace, space);

    for (size_t i = 0; codes && i < codes->count; i++)
        name_code(trace, space, codes->items[i]);
    trace_close(trace);
    return 0;
}
