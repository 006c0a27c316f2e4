/* Timed samples on a machine without counters. */
#pragma once

#include "core/capture/facility.h"

/* For a facility that takes the timed samples itself, from its prepare(). */
void ticker_stand_down(void);

/* Where the service CPU's own timer is the source: its next turn, and the turn itself. */
u64 ticker_next_poll(void);
void ticker_poll(void);
