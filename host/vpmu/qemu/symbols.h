/*
 * QEMU's own functions, which Debian's builds export although they are no part of the plugin API.
 */
#pragma once

#include "host/vpmu/qemu/api.h"

struct qemu_cpu;
struct guest_state;

struct byte_array {
    u8 *data;
    unsigned size;
};

struct qemu_notifier {
    void (*notify)(struct qemu_notifier *notifier, void *data);
    void *links[2];
};

struct qemu_symbols {
    struct qemu_cpu *(*get_cpu)(int index);
    void **(*get_class)(struct qemu_cpu *cpu);
    struct byte_array *(*new_byte_array)(void);
    int (*read_debugger_register)(struct qemu_cpu *cpu, struct byte_array *out, int number);
    void (*when_machine_is_built)(struct qemu_notifier *notifier);
    void (*when_machine_resets)(void (*callback)(void *), void *data);

    void (*deliver_exception)(struct qemu_cpu *cpu);
    bool (*deliver_interrupt)(struct qemu_cpu *cpu, int requests);
    void (*handle_breakpoint)(struct qemu_cpu *cpu);

    /* Makes the guest's registers those of the instruction whose callback returns to `host_pc`. */
    bool (*rewind)(struct qemu_cpu *cpu, uintptr_t host_pc);
    __attribute__((noreturn)) void (*leave_block)(struct qemu_cpu *cpu);
    __attribute__((noreturn)) void (*raise)(struct guest_state *guest, int vector, int error_code);
    /* Takes effect before `cpu` runs another block. The caller must leave its own. */
    void (*discard_translations)(struct qemu_cpu *cpu);

    void (*cpuid)(struct guest_state *guest, u32 leaf, u32 subleaf, u32 *eax, u32 *ebx, u32 *ecx,
                  u32 *edx);
    u64 (*read_tsc)(struct guest_state *guest);

    void (*access_memory)(u64 physical, void *data, u64 size, bool is_write);
    void *(*system_memory)(void);
    void (*init_device_region)(void *region, void *owner, const void *operations, void *data,
                               const char *name, u64 size);
    void (*overlay_region)(void *parent, u64 offset, void *region, int priority);

    u32 store_flag; /* in what an access callback is told */

    /* These are NULL in versions that lack them. The x2APIC pair gives -1 in xAPIC mode. */
    int (*read_x2apic)(int index, u64 *value);
    int (*write_x2apic)(int index, u64 value);
    void (*forget_access_callbacks)(struct qemu_cpu *cpu);
};

extern struct qemu_symbols qemu;

/* Fills `qemu`, or ends the process with the name of what is missing. */
void qemu_find_symbols(int api_version);

/* The CPU that this thread is running, or NULL. Slow. */
struct qemu_cpu *qemu_running_cpu(void);

/* Copies qemu_plugin_insn_size() bytes. */
void qemu_copy_instruction(const struct qemu_plugin_insn *insn, u8 *bytes);

static inline u64 read_physical(u64 address, unsigned size)
{
    u64 value = 0;

    qemu.access_memory(address, &value, size, false);
    return value;
}

static inline void write_physical(u64 address, unsigned size, u64 value)
{
    qemu.access_memory(address, &value, size, true);
}
