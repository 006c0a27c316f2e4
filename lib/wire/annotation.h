/*
 * What the host adds to a trace file. These frames are marked as from the host and take no part
 * in the numbering, except MSG_OMITTED: it has no payload, and stands with the kernel's direction
 * and number in the place of a frame that a trace does not keep.
 */
#pragma once

#include "lib/wire/message.h"

#define MSG_PATH_COUNTS (MSG_FIRST_SYMBOLS + 3) /* in pieces: host/trace/embedded.h */

enum pmu_kind {
    PMU_NONE,
    PMU_EMULATED,
    PMU_HARDWARE,
};

struct machine_message {
    u64 pmu;                /* enum pmu_kind */
    struct bytes name;      /* "tcg", "kvm", "intel:skylake", or the console */
    struct bytes transport; /* "shm" or "serial" */
};
MESSAGE(machine, MSG_MACHINE, pmu, name, transport);

enum served_how {
    SERVED_PACKED,
    SERVED_FETCHED,
    SERVED_REFUSED,  /* with a size if that was the cause */
    SERVED_EXAMINED, /* only its status was sent */
    SERVED_LISTED,   /* a folder, with the status of each entry */
};

struct served_message {
    u64 how; /* enum served_how */
    u64 size;
    struct bytes path;
};
MESSAGE(served, MSG_SERVED, how, size, path);

/* Something that the kernel did and silicon would not accept, as the virtual PMU words it. */
struct violation_message {
    struct bytes text;
};
MESSAGE(violation, MSG_VIOLATION, text);
