/*
 * A mapped file, the kernel or the vDSO: its symbols, source lines and code. They come from the
 * trace where it carries them, else from a file with the right content. Addresses here are the
 * ELF file's own. Everything is loaded on first use, so threads must take turns; what a call
 * returns stays valid and unchanged until the trace is closed.
 */
#pragma once

#include "host/elf/symbols.h"
#include "host/util/hash.h"
#include "host/util/map.h"

enum object_kind {
    OBJECT_FILE,
    OBJECT_KERNEL,
    OBJECT_VDSO,
    OBJECT_MEMORY, /* no file: it has a name and nothing else */
    OBJECT_JIT,    /* no file: one piece of generated code (host/trace/jit/names.h) */
    OBJECT_SCRIPT, /* a file of Python source (host/trace/python/names.h) */
};

enum object_origin {
    ORIGIN_UNTRIED,
    ORIGIN_NONE, /* the trace lacks it, and the file is gone or has changed */
    ORIGIN_TRACE,
    ORIGIN_FILE,
    ORIGIN_PACK, /* of another build's kernel: host/trace/kernel_symbols.h */
};

struct object {
    u32 id; /* dense, from 0 */
    enum object_kind kind;
    enum object_origin origin;
    const char *path, *name; /* safe to print; the name is the path's last part */
    const char *raw_path;
    struct content_hash key; /* a file's content hash */
    struct object_tables tables;
    size_t times_run; /* as a process's executable, not as a library */
    bool was_named;   /* some address in it was looked up */

    /* The reader's own. */
    struct objects *set;
    ARRAY(const struct place *) places;
    struct content_hash identity; /* of its kind, content and path */
    const struct jit_code *code;  /* of an OBJECT_JIT, which has no identity */
    struct elf_file *file;
    bool file_tried;
};

/* One name in one object: copies that the compiler or the linker made count as one function. */
struct function {
    u32 id;           /* dense, from 0 */
    const char *name; /* demangled; "FILE+0xSTART" for stripped code; "[FILE]" if unknown */
    struct object *object;
    bool inlined;
};

struct source_frame {
    const struct function *function;
    const char *file; /* NULL where there is no debug information */
    u32 line;
};

/* An address in an object. There is one place for each, so pointers can be compared. */
struct place {
    u32 id;    /* dense, from 0 */
    u32 depth; /* at least 1 */
    struct object *object;
    u64 address;
    const struct symbol *symbol;  /* or NULL */
    struct source_frame frames[]; /* inlined ones from the innermost, then the real function */
};

static inline const struct function *place_function(const struct place *place)
{
    return place->frames[place->depth - 1].function;
}

/* Loads the object if need be. The tables are empty if its origin is then ORIGIN_NONE. */
const struct object_tables *object_tables(struct object *object);

/* The address of a byte of the file; the offset itself where no segment holds it. */
u64 object_address_of_offset(struct object *object, u64 offset);

/* The function that holds `address`. Cheap: it seldom reads debug information. */
NEVER_NULL const struct function *object_function(struct object *object, u64 address);

/* The same, with inlined frames and source lines. */
NEVER_NULL const struct place *object_place(struct object *object, u64 address);

/* The variable that holds `address`, which may lie in .bss; or NULL. */
const struct symbol *object_variable(struct object *object, u64 address);

/* What the clue at `address` says. From a trace, only what its samples needed is known. */
NEVER_NULL const struct type_finding *object_type(struct object *object, enum type_clue clue,
                                                  u64 address);

/* A symbol's name, demangled and safe to print. */
const char *object_symbol_name(struct object *object, const struct symbol *symbol);

/* Where a file with the object's content lies on this machine, or NULL. */
const char *object_local_path(struct object *object);

/* For a local file: whether another tool can print its path and its symbols as they are. */
bool object_has_safe_names(struct object *object);
