#include "tests/unit/fake_python.h"

#include <stdlib.h>

#include "host/util/memory.h"
#include "lib/string.h"

#define INTERPRETER    (FAKE_BASE + 0x40)
#define CODE_TYPE      (FAKE_BASE + 0x200)
#define LINES          (FAKE_BASE + 0x300)
#define THREAD_POINTER 0x7000
#define COMPACT_ASCII  0x64
#define OTHER_CODE     0x2000

static size_t call_count;

static const u8 *read_page(const void *memory, u64 page)
{
    const struct fake_python *python = memory;

    return page - FAKE_BASE < FAKE_SIZE ? python->memory + (page - FAKE_BASE) : NULL;
}

static u64 send(struct python_codes *codes, struct python_code_message *code)
{
    struct fake_python *python = container_of(codes, struct fake_python, reader.codes);

    if (python->cannot_send)
        return 0;
    memcpy(python->sent_name, code->name.data, code->name.size);
    memcpy(python->sent_file, code->file.data, code->file.size);
    python->sent_name[code->name.size] = python->sent_file[code->file.size] = 0;
    return ++python->sent_count;
}

struct fake_python *fake_python_new(void)
{
    static const struct unwind_mapping mapping = {FAKE_EVAL, FAKE_BASE, 0, NULL};
    static const u64 registers[UNWIND_REGISTER_COUNT];
    static struct unwind_code code = {.generation = 1, .mappings = &mapping, .mapping_count = 1};
    struct fake_python *python = xcalloc(1, sizeof(*python));

    python->memory = xcalloc(1, FAKE_SIZE);
    python->layout = (struct python_layout_message){
        .eval_size = 0x100,
        .interpreters = FAKE_BASE - FAKE_EVAL,
        .interpreter_threads = 8,
        .thread_id = 8,
        .thread_frames = 16,
        .frame_code = 8,
        .frame_previous = 64,
        .frame_instruction = 16,
        .entry_mark = 1,
        .code_first_line = 28,
        .code_file = 32,
        .code_name = 40,
        .code_lines = 48,
        .code_bytecode = FAKE_CODE_SIZE,
        .ascii_text = FAKE_TEXT_HEAD,
    };
    code.memory = python;
    python->unwinder.read_page = read_page;
    python->unwinder.code = &code;
    python->unwinder.page_generation = 1;
    python->unwinder.registers = registers;
    python->reader.codes.send = send;
    python->reader.layout = &python->layout;
    python->reader.eval = FAKE_EVAL;
    python->reader.thread_pointer = THREAD_POINTER;

    fake_word(python, FAKE_BASE, INTERPRETER);
    fake_word(python, INTERPRETER + python->layout.interpreter_threads, FAKE_STATE);
    fake_word(python, FAKE_STATE + python->layout.thread_id, THREAD_POINTER);
    fake_word(python, CODE_TYPE + 32, FAKE_CODE_SIZE);
    fake_word(python, CODE_TYPE + 40, PYTHON_CODE_UNIT);
    return python;
}

void fake_python_free(struct fake_python *python)
{
    free(python->memory);
    free(python);
}

void fake_python_move(struct fake_python *python)
{
    u8 *moved = memcpy(xcalloc(1, FAKE_SIZE), python->memory, FAKE_SIZE);

    free(python->memory);
    python->memory = moved;
    python->unwinder.page_generation++;
}

void fake_word(struct fake_python *python, u64 address, u64 word)
{
    memcpy(python->memory + (address - FAKE_BASE), &word, sizeof(word));
}

void fake_text(struct fake_python *python, u64 address, const char *text, u64 hash)
{
    fake_word(python, address + 16, strlen(text));
    fake_word(python, address + 24, hash);
    fake_word(python, address + 32, COMPACT_ASCII);
    memcpy(python->memory + (address + FAKE_TEXT_HEAD - FAKE_BASE), text, strlen(text) + 1);
}

void fake_code(struct fake_python *python, u64 address, u64 name, u64 file)
{
    fake_word(python, address + 8, CODE_TYPE);
    fake_word(python, address + python->layout.code_name, name);
    fake_word(python, address + python->layout.code_file, file);
    fake_word(python, address + python->layout.code_lines, LINES);
}

void fake_frame(struct fake_python *python, u64 address, u64 code, u64 previous, bool is_entry)
{
    const struct python_layout_message *layout = &python->layout;

    fake_word(python, address + layout->frame_mark, is_entry);
    fake_word(python, address + layout->frame_code, code);
    fake_word(python, address + layout->frame_instruction, code + FAKE_CODE_SIZE);
    fake_word(python, address + layout->frame_previous, previous);
    fake_word(python, FAKE_STATE + layout->thread_frames, address);
}

static size_t walk_c_frames(struct unwinder *unwinder, u64 *frames, size_t capacity)
{
    size_t depth = MIN(call_count + 2, capacity);

    for (size_t i = 0; i < depth; i++)
        frames[i] = i && i <= call_count ? FAKE_EVAL + i : OTHER_CODE;
    unwinder->end = depth == call_count + 2 ? STACK_WHOLE : STACK_CUT;
    return depth;
}

size_t fake_walk(struct fake_python *python, size_t calls, u64 *frames, size_t capacity)
{
    call_count = calls;
    python->unwinder.ip = OTHER_CODE;
    return python_walk(&python->reader, &python->unwinder, walk_c_frames, frames, capacity);
}
