/* A job in a QEMU that is started for it. */
#pragma once

#include "host/machine/machine.h"

struct qemu_result {
    int status;           /* that we should exit with */
    char *problem;        /* why the machine failed us, which the caller says and frees; or NULL */
    bool has_started;     /* if not, the recording is untouched, and another machine can try */
    bool qemu_has_failed; /* it ended or said so, and nothing had to be waited for */
};

/* Says nothing of a stop by the user that comes before the start. */
struct qemu_result qemu_run(const struct machine *machine, const struct session_plan *plan);
