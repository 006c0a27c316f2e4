/*
 * What a frame carries: one message. In memory a message is a struct of u64 and struct bytes
 * members; on the wire it is those members in order. Members missing at the end read as zero and
 * extra ones are passed over, so a message can grow. Never reorder members or reuse a number.
 */
#pragma once

#include "lib/for_each_argument.h"
#include "lib/wire/frame.h"

enum message_type {
    /* The trace, from the kernel: lib/wire/trace.h and sample.h. */
    MSG_RUN = 1,
    MSG_CPU = 2,
    MSG_EVENT = 3,
    MSG_THREAD = 4,
    MSG_MAPPING = 5,
    MSG_SAMPLES = 6,
    MSG_TOTALS = 7,
    MSG_NOTE = 8,
    MSG_STACK_DUMP = 9,
    MSG_EXIT = 10,
    MSG_PANIC = 11,
    MSG_END = 12,
    MSG_SPACE = 13,
    MSG_PROCESS = 14,
    MSG_JIT_DATA = 16, /* lib/wire/jit.h */
    MSG_PYTHON = 18,   /* lib/wire/python.h, as is the next */
    MSG_PYTHON_CODE = 19,
    MSG_THREAD_TIME = 20, /* lib/wire/waits.h */
    MSG_JOB_LABEL = 21,   /* lib/wire/job_label.h */
    MSG_INVENTORY = 23,   /* lib/wire/inventory.h */

    /* A job, from the host: lib/wire/job.h. */
    MSG_JOB = 24,
    MSG_STRINGS = 25,
    MSG_START = 26,
    MSG_CONTROL = 27,
    MSG_PYTHON_LAYOUT = 28,    /* only inside MSG_FILE: lib/wire/python.h */
    MSG_SOFTWARE_REQUEST = 22, /* these two: lib/wire/waits.h */
    MSG_OFF_CPU = 29,

    /* Files and standard streams, in both directions: lib/wire/files.h. No trace holds these. */
    MSG_FILE = 32,
    MSG_FILE_DATA = 33,
    MSG_FILE_REQUEST = 34,
    MSG_FILE_REPLY_END = 35,
    MSG_OUTPUT = 36,
    MSG_INPUT_REQUEST = 37,
    MSG_INPUT = 38,

    /* Each of these parts numbers its own messages, from here up to the next. */
    MSG_FIRST_LINK = 48,
    MSG_FIRST_COUNTERS = 64,
    MSG_FIRST_PT = 72,
    MSG_FIRST_IBS = 80,
    MSG_FIRST_PROBE = 88,
    MSG_FIRST_BRANCHES = 96,

    /* Only in a trace file: lib/wire/annotation.h. */
    MSG_OMITTED = 104,
    MSG_MACHINE = 105,
    MSG_SERVED = 106,
    MSG_VIOLATION = 107,
    MSG_FIRST_SYMBOLS = 112,
};

enum member_kind {
    MEMBER_NUMBER, /* u64 */
    MEMBER_BYTES,  /* struct bytes */
};

struct message_member {
    enum member_kind kind;
    size_t offset;
};

struct message_layout {
    u8 type;
    size_t size; /* of the struct */
    const struct message_member *members;
    size_t member_count;
};

/*
 * Declares `NAME_layout` for `struct NAME_message`, given the members in their order on the wire.
 * It does not compile unless the struct has just those, in that order, each of a kind above.
 */
#define MESSAGE(name, type, ...)                                                                   \
    struct name##_as_listed {                                                                      \
        FOR_EACH_ARGUMENT(MEMBER_DECLARATION, name, __VA_ARGS__)                                   \
    };                                                                                             \
    FOR_EACH_ARGUMENT(MEMBER_ASSERTION, name, __VA_ARGS__)                                         \
    _Static_assert(sizeof(struct name##_message) == sizeof(struct name##_as_listed),               \
                   "a member of " #name " is not listed");                                         \
    static const struct message_member name##_members[] = {                                        \
        FOR_EACH_ARGUMENT(MEMBER_DESCRIPTION, name, __VA_ARGS__)};                                 \
    __attribute__((unused)) static const struct message_layout name##_layout = {                   \
        type, sizeof(struct name##_message), name##_members, ARRAY_SIZE(name##_members)}

/* clang-format off */
#define MEMBER_OF(name, member)          (((struct name##_message *)0)->member)
#define MEMBER_DECLARATION(name, member) __typeof__(MEMBER_OF(name, member)) (member);
#define MEMBER_ASSERTION(name, member)                                                             \
    _Static_assert(offsetof(struct name##_message, member) ==                                      \
                   offsetof(struct name##_as_listed, member), #member " is out of order");
#define MEMBER_DESCRIPTION(name, member)                                                           \
    {_Generic(MEMBER_OF(name, member), u64: MEMBER_NUMBER, struct bytes: MEMBER_BYTES),            \
     offsetof(struct name##_message, member)},
/* clang-format on */

/* The most that a message's numbers and sizes take: keep this much of a payload free of data. */
#define MESSAGE_HEADROOM 64

/* The most that message_encode() can need. */
size_t message_size_limit(const struct message_layout *layout, const void *message);

/* Returns the payload's size, or 0 if it needs more than `capacity`. */
size_t message_encode(const struct message_layout *layout, const void *message, u8 *payload,
                      size_t capacity);

/* False if the frame has another type or is malformed. Byte members point into the frame. */
bool message_decode(const struct message_layout *layout, const struct frame *frame, void *message);
