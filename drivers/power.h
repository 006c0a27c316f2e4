/* The chipset's power management: its timer, reset and power-off. */
#pragma once

#include "lib/types.h"

#define PM_TIMER_HZ   3579545
#define PM_TIMER_MASK 0xffffff /* some have 32 bits; all have 24 */

/* Needs acpi_machine.pm_timer_port. */
u32 pm_timer_read(void);

/* These return if the machine does not obey. `mapped` is ACPI's reset register, if in memory. */
void power_reset(volatile u8 *mapped);
void power_off(void);
