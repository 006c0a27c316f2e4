/* An interpreter's memory with one thread in it, laid out as no real version is. */
#pragma once

#include "lib/python/frames.h"

#define FAKE_BASE  0x10000
#define FAKE_SIZE  (128 * UNWIND_PAGE_SIZE)
#define FAKE_EVAL  0x1000 /* and 0x100 bytes long */
#define FAKE_STATE (FAKE_BASE + 0x100)
#define FAKE_FREE  (FAKE_BASE + UNWIND_PAGE_SIZE) /* the caller lays out all from here on */

#define FAKE_CODE_SIZE 64
#define FAKE_TEXT_HEAD 40

struct fake_python {
    struct python_reader reader;
    struct unwinder unwinder;
    struct python_layout_message layout;
    u8 *memory;

    bool cannot_send;
    u64 sent_count;
    char sent_name[PYTHON_MAX_TEXT + 1], sent_file[PYTHON_MAX_TEXT + 1]; /* the last of each */
};

struct fake_python *fake_python_new(void);
void fake_python_free(struct fake_python *python);

/* Moves all the pages, as a copy on write does. */
void fake_python_move(struct fake_python *python);

void fake_word(struct fake_python *python, u64 address, u64 word);
void fake_text(struct fake_python *python, u64 address, const char *text, u64 hash);
void fake_code(struct fake_python *python, u64 address, u64 name, u64 file);

/* The last one made is the innermost. */
void fake_frame(struct fake_python *python, u64 address, u64 code, u64 previous, bool is_entry);

/* The C stack is whole: a leaf, this many calls of the interpreter, and a root. */
size_t fake_walk(struct fake_python *python, size_t calls, u64 *frames, size_t capacity);
