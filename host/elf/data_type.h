/* How a type lays out its bytes. Typedefs and qualifiers are gone, and pointers lead nowhere. */
#pragma once

#include "host/util/pool.h"

struct data_member {
    const char *name; /* "" for a base class, or an anonymous struct or union */
    u64 offset, size; /* the size of a flexible array is 0 */
    const struct data_type *type;
};

struct data_type {
    const char *name;
    u64 size;
    const struct data_type *element; /* of an array */
    size_t member_count;
    struct data_member *members; /* of a struct, class or union */
};

/* Copies them into the pool. */
void data_type_set_members(struct data_type *type, struct pool *pool,
                           const struct data_member *members, size_t count);

/* Through any arrays: the struct, class or union that the type is made of, or NULL. */
const struct data_type *data_type_record(const struct data_type *type);

bool data_type_is_flexible(const struct data_type *record);

struct data_field {
    const char *path; /* "peer.slots[].key"; "a|b" where members share the byte; "(padding)" */
    u64 offset;       /* in the record; in an array, that of the first element */
};

/* The member that holds the byte at `offset`. The pool owns the path. */
struct data_field data_type_field(struct pool *pool, const struct data_type *record, u64 offset);

/* What says which type lies behind an address of a file. */
enum type_clue {
    CLUE_VARIABLE, /* the variable that starts there */
    CLUE_RESULT,   /* what the code there does with the pointer that a call has just returned */
    CLUE_OPERAND,  /* the pointer through which the instruction there reaches memory */
    CLUE_COUNT,
};

struct type_finding {
    enum type_clue clue;
    u64 address;
    const struct data_type *record; /* or NULL */
    u64 offset;                     /* of an operand, in the record */
    bool is_returned;               /* a result with no record: the function hands it on */
};

/* All that has been asked of one file. */
struct type_findings {
    ARRAY(struct type_finding *) all;
    struct map by_address;
    struct pool pool;
};

const struct type_finding *type_findings_get(const struct type_findings *findings,
                                             enum type_clue clue, u64 address);
const struct type_finding *type_findings_add(struct type_findings *findings,
                                             struct type_finding finding);
void type_findings_release(struct type_findings *findings);
