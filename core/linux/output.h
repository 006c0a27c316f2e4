/* Holds threads back while the link is far behind with what they have had sent. */
#pragma once

#include "lib/types.h"

/* Needs the kernel lock. */
void output_wait_for_room(void);

/* For the service loop: whether threads wait that need not; and, with the lock, ends that. */
bool output_has_waiters_to_wake(void);
void output_wake_waiters(void);
