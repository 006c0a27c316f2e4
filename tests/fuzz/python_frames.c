/*
 * The input is a list of changes to a sound interpreter's memory and description, with a walk after
 * each. The host then reads it as an ELF file, and as the description of a code object.
 */
#include <stdlib.h>

#include "host/elf/cpython.h"
#include "host/trace/trace.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_python.h"

#define MOST_CHANGES 64
#define CAPACITY     8

static void walk_through_changes(struct bytes input)
{
    const u64 code = FAKE_FREE + 0x100, text = FAKE_FREE + 0x180, span = 0x1200;
    struct fake_python *python = fake_python_new();
    struct reader in = reader_over(input);
    u64 frames[CAPACITY];

    fake_text(python, text, "name", UINT64_MAX);
    fake_code(python, code, text, text);
    fake_frame(python, FAKE_FREE, code, 0, true);
    fake_frame(python, FAKE_FREE + 0x80, code, FAKE_FREE, false);
    for (int i = 0; i < MOST_CHANGES && !in.failed; i++) {
        u8 choice = get_byte(&in);
        u64 where = get_number(&in), word = get_difference(&in) + (choice & 1 ? FAKE_FREE : 0);

        if (choice & 2)
            ((u64 *)&python->layout)[where % (sizeof(python->layout) / sizeof(u64))] = word;
        else
            fake_word(python, FAKE_BASE + where * sizeof(u64) % span, word);
        python->unwinder.page_generation += choice >> 2 & 1;
        if (python_layout_is_usable(&python->layout) &&
            fake_walk(python, choice >> 5, frames, CAPACITY) > CAPACITY)
            abort();
    }
    fake_python_free(python);
}

static void name_code(struct bytes input)
{
    struct trace *trace = trace_new();

    python_take_code(trace, &(struct frame){.type = MSG_PYTHON_CODE, .payload = input});
    for (u64 position = 0; position < 64 && input.size; position += 7)
        python_place(trace, python_frame(input.data[0], position));
    trace_close(trace);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    struct bytes input = {data, size};
    struct python_layout_message layout;

    walk_through_changes(input);
    cpython_describe(input, &layout);
    name_code(input);
    return 0;
}
