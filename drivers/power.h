/* The chipset's power management: its timer, reset and power-off. */
#pragma once

#include "lib/types.h"

#define PM_TIMER_HZ   3579545
#define PM_TIMER_MASK 0xffffff /* some have 32 bits; all have 24 */

/* Needs acpi_machine.pm_timer_port. */
u32 pm_timer_read(void);

/* The last resort of power_off(): `function`, called with `page_root` in CR3. Both are physical. */
void power_set_firmware_call(u64 function, u64 page_root);

/* These return if the machine does not obey. `mapped` is ACPI's reset register, if in memory. */
void power_reset(volatile u8 *mapped);
void power_off(void);
