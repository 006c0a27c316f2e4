/* The text of source files, where it can be shown to be that which the trace was made with. */
#pragma once

#include "host/trace/object.h"
#include "host/util/pool.h"

enum source_state {
    SOURCE_SAME,
    SOURCE_NEWER,     /* the same, but it was newer than the program even then */
    SOURCE_UNCHECKED, /* the trace has no hash of it */
    SOURCE_CHANGED,   /* from here on, it has no lines */
    SOURCE_MISSING,
    SOURCE_UNTRUSTED, /* unchecked, where that is not enough */
    SOURCE_UNWANTED,
    SOURCE_STATE_COUNT,
};

struct source_text {
    const char *name; /* as the lines have it */
    enum source_state state;
    struct bytes content;
    ARRAY(struct bytes) lines;
};

/* Set the first three; the rest starts as zeros. */
struct source_texts {
    const char *folder;   /* another place to look, or NULL */
    bool takes_unchecked; /* for the user's eyes only: a trace can name any file */
    bool takes_none;

    struct map by_name;
    struct pool pool;
};

/* The file that the lines at `address` call `name`, which is from object_lines_at(). */
NEVER_NULL const struct source_text *
source_text_of(struct source_texts *texts, struct object *object, u64 address, const char *name);

/* Safe text, with tabs expanded; NULL where the file has no such line. */
const char *source_text_line(struct source_texts *texts, const struct source_text *text, u32 line);

/* A JSON value such as "changed"; and a sentence, or NULL where all is well. */
const char *source_state_key(enum source_state state);
const char *source_text_warning(struct source_texts *texts, const struct source_text *text);

void source_texts_release(struct source_texts *texts);
