/* The model-specific registers that the plugin owns, on whichever part they exist. */
#pragma once

#include "host/vpmu/base.h"

struct cpu;

/* A write gives NULL, or why silicon faults on it, having changed nothing. */
typedef const char *refusal;

#define SETS_RESERVED_BITS "it sets bits that are reserved on this part"

/* Consecutive registers. The functions get a register's index within the range. */
struct register_range {
    const char *name;
    u32 first, count;
    bool (*exists)(const struct cpu *cpu, u32 index);
    u64 (*read)(struct cpu *cpu, u32 index);
    refusal (*write)(struct cpu *cpu, u32 index, u64 value); /* NULL if read-only */
};

/* Each list ends with a zeroed range. */
extern const struct register_range intel_counter_registers[];
extern const struct register_range second_registers[];
extern const struct register_range amd_counter_registers[];
extern const struct register_range pebs_registers[];
extern const struct register_range pt_registers[];
extern const struct register_range lbr_registers[];
extern const struct register_range ibs_registers[];
extern const struct register_range northbridge_registers[];
extern const struct register_range apic_registers[];
extern const struct register_range platform_registers[];
extern const struct register_range clock_registers[];
extern const struct register_range energy_registers[];
extern const struct register_range instruction_clock_registers[];

/* NULL if the register is QEMU's. */
const struct register_range *register_range_of(u32 number);

/* False means #GP. A refused write is a violation; a refused read is how drivers probe. */
bool register_read(struct cpu *cpu, const struct register_range *range, u32 number, u64 *value);
bool register_write(struct cpu *cpu, const struct register_range *range, u32 number, u64 value);

/* Stores `value` unless it has bits outside `allowed`. */
static inline refusal store_if_allowed(u64 *destination, u64 value, u64 allowed)
{
    if (value & ~allowed)
        return SETS_RESERVED_BITS;
    *destination = value;
    return NULL;
}
