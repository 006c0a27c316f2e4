/* Samples of the kernel's own events, which need no counter: page faults, switches, syscalls. */
#pragma once

#include "lib/wire/waits.h"

bool software_event_is_sampled(enum software_source source);

/* Of a source that is sampled, in the running thread and under the kernel lock. */
void software_event_occurs(enum software_source source);
