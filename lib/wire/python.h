/* Python frames: what the host says of an interpreter, and what the kernel finds with that. */
#pragma once

#include "lib/wire/message.h"

/* A frame's members that the kernel reads lie within this much of it. */
#define PYTHON_FRAME_SIZE 72

/*
 * Where one build of CPython keeps things. It travels inside the MSG_FILE of the interpreter or its
 * library. For a build that the host does not know, all after `eval_size` is zero.
 */
struct python_layout_message {
    u64 version; /* PY_VERSION_HEX; 0 for one before 3.11, which does not tell */

    /* The function that runs bytecode. Other addresses count from its start, modulo 2^64. */
    u64 eval_offset, eval_size; /* in the file */
    u64 cold_start, cold_size;  /* the part that the compiler moved away */
    u64 setup_size;             /* in this much of its start, its C frame may be half filled */
    u64 interpreters;           /* the head of their list */

    /* Offsets of members. */
    u64 interpreter_next, interpreter_threads;
    u64 thread_next, thread_id, thread_frames;
    u64 has_c_frames; /* thread_frames leads to a _PyCFrame, and only that to a frame */
    u64 c_frame_current, c_frame_previous;
    u64 frame_code, frame_previous, frame_instruction;
    u64 frame_mark, entry_mark; /* a byte, and its value in the first frame of a call from C */
    u64 entry_is_shim;          /* that frame runs no code of the program's */
    u64 code_first_line, code_file, code_name, code_lines, code_bytecode;
    u64 ascii_text, wide_text;
};
MESSAGE(python_layout, MSG_PYTHON_LAYOUT, version, eval_offset, eval_size, cold_start, cold_size,
        setup_size, interpreters, interpreter_next, interpreter_threads, thread_next, thread_id,
        thread_frames, has_c_frames, c_frame_current, c_frame_previous, frame_code, frame_previous,
        frame_instruction, frame_mark, entry_mark, entry_is_shim, code_first_line, code_file,
        code_name, code_lines, code_bytecode, ascii_text, wide_text);

/* The file with this hash is an interpreter, and a process has mapped it. */
struct python_message {
    u64 version;
    u64 is_read; /* else its stacks have only C frames */
    struct bytes hash;
};
MESSAGE(python, MSG_PYTHON, version, is_read, hash);

/* In bytes; the rest is left out. */
#define PYTHON_MAX_TEXT  1024
#define PYTHON_MAX_LINES (FRAME_MAX_PAYLOAD - 2 * PYTHON_MAX_TEXT - MESSAGE_HEADROOM)

/* A code object. Its number is never used again; one with equal content may get several. */
struct python_code_message {
    u64 number;
    u64 first_line;
    u64 name_width, file_width; /* bytes a character: 1, 2 or 4 */
    struct bytes name, file;
    struct bytes lines; /* co_linetable */
};
MESSAGE(python_code, MSG_PYTHON_CODE, number, first_line, name_width, file_width, name, file,
        lines);

/*
 * In a stack, a Python frame is a word just above the program's addresses. It has the number of its
 * code, or 0 for code that could not be sent, and its position: that of its instruction in the
 * bytecode, plus PYTHON_CODE_UNIT, since a frame that has not begun points before the first.
 */
#define PYTHON_FRAME_BIT     47
#define PYTHON_POSITION_BITS 24
#define PYTHON_POSITION_MASK (BIT(PYTHON_POSITION_BITS) - 1)
#define PYTHON_MAX_NUMBER    (BIT(PYTHON_FRAME_BIT - PYTHON_POSITION_BITS) - 1)
#define PYTHON_CODE_UNIT     2

static inline u64 python_frame(u64 number, u64 position)
{
    return BIT(PYTHON_FRAME_BIT) | number << PYTHON_POSITION_BITS | position;
}

static inline bool is_python_frame(u64 word)
{
    return word >> PYTHON_FRAME_BIT == 1;
}

static inline u64 python_frame_number(u64 word)
{
    return word >> PYTHON_POSITION_BITS & PYTHON_MAX_NUMBER;
}
