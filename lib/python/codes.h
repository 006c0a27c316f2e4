/*
 * Gives code objects their numbers. Python frees them and uses their addresses again, with no
 * trace of that in the object. So each that we remember has witnesses: the words of the program's
 * memory that its name came from. It is the same code for as long as all of them still agree.
 */
#pragma once

#include "lib/unwind/lookup.h"
#include "lib/wire/python.h"

#define PYTHON_CODE_SLOTS   4096
#define PYTHON_SENT_SLOTS   4096
#define PYTHON_ARENA_SIZE   (256 * KIB)
#define PYTHON_OBJECT_ALIGN 16

/* Where its name, file and lines are; its first line; and a word each of its lines and name. */
#define PYTHON_FIXED_WITNESSES 6

struct python_witness {
    const u64 *word; /* where we can read it, in the code's page generation */
    u64 value;
    u64 address;
};

struct python_code {
    u64 page_generation, code_generation;
    u64 frame;      /* python_frame() at position 0 */
    u64 origin;     /* the address of that position */
    u64 file;       /* stands for the address and the content of its file's name */
    u64 brief_file; /* the same if its name needs only the fixed witnesses; else all ones */
    struct python_witness *file_witnesses, *end;
    struct python_witness witnesses[];
};

struct python_code_slot {
    u64 address;
    u64 offset; /* in the arena, which starts with a code of no generation */
};

struct python_codes;

/* Sends the description of new code under a new number, and returns that; or 0 if it cannot. */
typedef u64 python_code_sender(struct python_codes *codes, struct python_code_message *code);

/* Zero it and set `send`. */
struct python_codes {
    struct python_code_slot slots[PYTHON_CODE_SLOTS];
    u64 arena[PYTHON_ARENA_SIZE / WORD_SIZE];
    size_t arena_used;
    python_code_sender *send;
    struct {
        u64 digest, number;
    } sent[PYTHON_SENT_SLOTS];
    u64 name[PYTHON_MAX_TEXT / WORD_SIZE], file[PYTHON_MAX_TEXT / WORD_SIZE];
    u64 lines[PYTHON_MAX_LINES / WORD_SIZE];
};

/* NULL if there is no code object at `address`. Valid until the next call. */
const struct python_code *python_code_fetch(struct python_codes *codes, struct unwinder *unwinder,
                                            const struct python_layout_message *layout,
                                            u64 address);

static inline struct python_code_slot *python_code_slot(struct python_codes *codes, u64 address)
{
    return &codes->slots[address / PYTHON_OBJECT_ALIGN % PYTHON_CODE_SLOTS];
}

static inline struct python_code *python_code_at(struct python_codes *codes, u64 offset)
{
    return (struct python_code *)((u8 *)codes->arena + offset);
}

static inline bool python_witness_agrees(const struct python_witness *witness)
{
    return word_at((const u8 *)witness->word) == witness->value;
}

/*
 * The same code, if that takes no page to be looked up; else NULL. `checked_file` is that of the
 * frame before, in this stack, which need not be checked twice; or 0.
 */
static ALWAYS_INLINE const struct python_code *
python_code_cached(struct python_codes *codes, u64 address, u64 page_generation, u64 checked_file)
{
    const struct python_code_slot *slot = python_code_slot(codes, address);
    const struct python_code *code = python_code_at(codes, slot->offset);

    KEEP_IN_REGISTER(code);
    if (unlikely(slot->address != address || code->page_generation != page_generation))
        return NULL;
#pragma GCC unroll 6
    for (int i = 0; i < PYTHON_FIXED_WITNESSES; i++) {
        if (unlikely(!python_witness_agrees(&code->witnesses[i])))
            return NULL;
    }
    if (likely(code->brief_file == checked_file))
        return code;

    const struct python_witness *end =
        code->file == checked_file ? code->file_witnesses : code->end;

    for (const struct python_witness *at = code->witnesses + PYTHON_FIXED_WITNESSES; at != end;
         at++) {
        if (unlikely(!python_witness_agrees(at)))
            return NULL;
    }
    return code;
}
