/* Time, from the time stamp counter. A "time" in the kernel is a TSC value. */
#pragma once

#include "arch/instructions.h"

#define TIME_NEVER UINT64_MAX

/* Finds the rates of the TSC and of the APIC timer. `wall_time` is ns since 1970. */
void clock_init(u64 wall_time);

u64 clock_hz(void);

/* What gave the rate, such as "HPET"; NULL if nothing did and it is a guess. */
const char *clock_reference(void);

static inline u64 clock_now(void)
{
    return read_tsc();
}

/* Lengths of time. Both saturate. */
u64 clock_to_ns(u64 ticks);
u64 clock_from_ns(u64 ns);

/* ns = ticks * this >> 32 */
u64 clock_scale(void);

/* The time `ns` from now, or TIME_NEVER. */
u64 clock_after(u64 ns);

/* Since the TSC was 0. */
static inline u64 clock_ns(void)
{
    return clock_to_ns(clock_now());
}

/* Added to clock_ns(), this gives ns since 1970. */
u64 clock_wall_offset(void);
void clock_set_wall_time(u64 wall_time);

void clock_spin(u64 ns);

/* The count that makes the APIC timer fire at `time`, or as late as it can. */
u32 clock_apic_ticks_until(u64 time);

/* The most by which one CPU's TSC was seen to be behind another's, or 0. */
void clock_note_skew(u64 ticks);
u64 clock_skew(void);
