/*
 * The plugin API says when a block starts, but not when one is abandoned or when an interrupt is
 * taken, and no count is exact without both. So we stand in QEMU's table of CPU operations.
 */
#pragma once

#include "host/vpmu/qemu/symbols.h"

struct qemu_hooks {
    /* The block stopped before the instruction at `rip`: a fault, or QEMU means to run it anew. */
    void (*rewound)(struct qemu_cpu *cpu);
    /* Each of these must call QEMU's own: handle_breakpoint() and the two that deliver. */
    void (*breakpoint)(struct qemu_cpu *cpu);
    void (*exception)(struct qemu_cpu *cpu);
    bool (*interrupt)(struct qemu_cpu *cpu, int requests);
};

/* Applies to every CPU of `cpu`'s class. Call it once, before any runs. */
void qemu_install_hooks(struct qemu_cpu *cpu, const struct qemu_hooks *hooks);

typedef u64 qemu_device_read(void *data, u64 offset, unsigned size);
typedef void qemu_device_write(void *data, u64 offset, u64 value, unsigned size);

/* Lays registers of ours over whatever is at that physical address. */
void qemu_overlay_registers(u64 address, u64 size, qemu_device_read *read, qemu_device_write *write,
                            void *data);
