/*
 * The extended LVT entry that IBS interrupts through. On family 10h firmware names none, and the
 * system must, in a PCI register of the northbridge. Nothing else of that device is modelled.
 */
#pragma once

#include "host/vpmu/base.h"

struct cpu;

#define LVT_OFFSET       BITS(3, 0)
#define LVT_OFFSET_VALID BIT(8)

void northbridge_reset(void);

/* As every CPU's IBS control register shows it. */
u32 northbridge_ibs_control(void);

/* For each 32-bit access to a port. False leaves it to QEMU. */
bool northbridge_read_port(const struct cpu *cpu, u16 port, u32 *value);
bool northbridge_write_port(const struct cpu *cpu, u16 port, u32 value);
