/* The HPET: a counter of known rate, and a periodic interrupt in the PIT's place on ISA IRQ 0. */
#pragma once

#include "lib/types.h"

#define HPET_REGISTERS_SIZE 0x400

/* Starts the counter, if there is a sound HPET at `registers`. */
void hpet_init(volatile void *registers);

/* 0 without an HPET. */
u64 hpet_hz(void);
u32 hpet_read_counter(void);

/* False if it cannot. The period is at most a second. */
bool hpet_start_periodic(u64 period_ns);
void hpet_stop_periodic(void);
