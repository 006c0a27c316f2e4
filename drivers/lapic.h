/* The calling CPU's local APIC, in xAPIC or x2APIC mode. All of it is safe in the NMI handler. */
#pragma once

#include "lib/types.h"

/* Offsets in the xAPIC page. */
#define LAPIC_LVT_COUNTERS 0x340
#define LAPIC_LVT_EXTENDED 0x500 /* AMD's; 0x10 apart */

#define LVT_NMI    0x400
#define LVT_MASKED 0x10000

/* Where the registers are in xAPIC mode. */
u64 lapic_address(void);

/* Once. Never leaves x2APIC mode; `registers` maps lapic_address(). */
void lapic_choose_mode(volatile void *registers, bool enter_x2apic);
bool lapic_is_x2apic(void);

/*
 * On each CPU, the boot CPU first. Leaves every source masked but the NMI pin, the stopped timer
 * and a thermal interrupt that leads to SMM.
 */
void lapic_init(void);

u32 lapic_read(u32 offset);
void lapic_write(u32 offset, u32 value);

u32 lapic_id(void);
void lapic_end_interrupt(void);

/* VECTOR_WAKE, an NMI, and the two steps that start a CPU at the physical address `page`. */
void lapic_send_wake(u32 apic_id);
void lapic_send_nmi(u32 apic_id);
void lapic_send_init(u32 apic_id);
void lapic_send_startup(u32 apic_id, u64 page);

/* With interrupts off: waits until a VECTOR_WAKE that was sent to this CPU is pending here. */
void lapic_await_wake(void);

/*
 * Raises VECTOR_WAKE once, after `ticks`; 0 stops it. This timer cannot raise an NMI: its entry
 * has no delivery mode on real processors, although QEMU honours one.
 */
void lapic_timer_start(u32 ticks);
u32 lapic_timer_remaining(void);

/* For lending the timer to the firmware. Restoring it starts its count anew. */
struct lapic_timer {
    u32 entry, divider, ticks;
};

struct lapic_timer lapic_timer_save(void);
void lapic_timer_restore(struct lapic_timer timer);

/* Keeps maskable interrupts pending, even for code that turns them on. */
void lapic_hold_interrupts(bool hold);
