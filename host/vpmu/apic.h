/* The PMU's way to the local APIC, and the extended LVT that QEMU's APIC lacks. */
#pragma once

#include "host/vpmu/base.h"

struct cpu;

#define APIC_PAGE UINT64_C(0xfee00000)

enum interrupt_source {
    SOURCE_PMI, /* counters and PT, through LVTPC */
    SOURCE_IBS,
    SOURCE_END,
};

enum {
    EXTENDED_LVT_COUNT = 4
};

struct apic {
    bool is_skidding[SOURCE_END];
    u64 lands_at[SOURCE_END];
    u32 extended_lvt[EXTENDED_LVT_COUNT];
};

void apic_reset(struct apic *apic);
void apic_add_extended_registers(void);

/* The interrupt lands after the profile's skid, even if its source is stopped meanwhile. */
void apic_raise(struct cpu *cpu, enum interrupt_source source);

/* Sends those that have finished skidding. True if one got past its mask. */
bool apic_send_due(struct cpu *cpu);
void apic_send_all(struct cpu *cpu);

/* An ordinary interrupt for the running CPU, at once. */
void apic_send_vector(u8 vector);
