/* Which functions there are to annotate, and which of them a user means. */
#pragma once

#include "host/report/annotate/figures.h"
#include "host/util/name_search.h"

struct code_span {
    u64 start, size;
    struct object *object; /* generated code has one for each time that it was compiled */
};

struct subject {
    const struct function *function;
    ARRAY(struct code_span) spans; /* its symbols: copies and cold parts can share a name */
    struct cost cost;

    /* If set, the subject is only what was inlined into `function` from those that this takes. */
    const struct name_search *inlined;
};

typedef ARRAY(struct subject) subject_list;

static inline bool subject_is_script(const struct subject *subject)
{
    return subject->function->object->kind == OBJECT_SCRIPT;
}

/* Each function in which something was counted, heaviest first. */
subject_list subjects_counted(const struct figures *figures);

/*
 * Those that the search takes, and those into which such a one was inlined; heaviest first. Those
 * with no count come too if `with_idle`, or if there are no others.
 */
subject_list subjects_named(const struct figures *figures, struct name_search *search,
                            bool with_idle);

void subjects_release(subject_list *subjects);

/* Whether an instruction with these lines is part of it. */
bool subject_holds(const struct subject *subject, const struct source_line *lines, size_t depth);
