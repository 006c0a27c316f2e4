/*
 * Time off the CPU. A thread's stack stands still while it is away, so one sample at its return
 * tells the whole absence. Whoever wakes it leaves a sample too, and the host pairs the two.
 */
#pragma once

#include "lib/wire/waits.h"

struct wait_cause {
    enum wait_reason reason;
    u64 object, owner; /* see enum wait_value */
};

/* Says why the running thread is about to block. Only the layer above can tell. */
typedef struct wait_cause wait_explainer(void);
void off_cpu_explain_by(wait_explainer *explain);
