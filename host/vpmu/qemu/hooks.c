#include "host/vpmu/qemu/hooks.h"

#include <dlfcn.h>
#include <string.h>

#include "host/vpmu/report.h"

enum {
    CLASS_WORDS = 64,
    OPERATION_WORDS = 32,
    /* The rewinding function has no exported name. It stands this far before one that has. */
    REWIND_BEFORE_BREAKPOINT = 3,
    LAST_BREAKPOINT_SLOT = 6,
    REGION_BYTES = 4096, /* far more than any version's MemoryRegion */
    ABOVE_THE_APIC = 0x2000,
};

typedef void rewind_operation(struct qemu_cpu *cpu, const void *block, const u64 *position);

static void *operations[OPERATION_WORDS];
static rewind_operation *qemu_rewind;
static void (*rewound)(struct qemu_cpu *cpu);

static void rewind_and_tell(struct qemu_cpu *cpu, const void *block, const u64 *position)
{
    qemu_rewind(cpu, block, position);
    rewound(cpu);
}

static bool points_into_qemu(const void *address)
{
    Dl_info it, known;

    return dladdr(address, &it) && dladdr(qemu.get_cpu, &known) && it.dli_fbase == known.dli_fbase;
}

static void **find_slot(void **table, const void *function)
{
    for (size_t i = 0; i < OPERATION_WORDS; i++)
        if (table[i] == function)
            return &table[i];
    return NULL;
}

/* The class also points at tables that lie just before this one, so the places must fit too. */
static bool is_operation_table(void **table)
{
    if (!points_into_qemu(table))
        return false;

    void **breakpoint = find_slot(table, qemu.handle_breakpoint);

    return breakpoint && breakpoint - table > REWIND_BEFORE_BREAKPOINT &&
           breakpoint - table <= LAST_BREAKPOINT_SLOT && breakpoint[1] == qemu.deliver_exception &&
           breakpoint[2] == qemu.deliver_interrupt;
}

void qemu_install_hooks(struct qemu_cpu *cpu, const struct qemu_hooks *hooks)
{
    void **class = qemu.get_class(cpu);
    size_t word = 0;

    while (!is_operation_table(class[word]))
        if (++word == CLASS_WORDS)
            give_up("cannot find the CPU's TCG operations; use QEMU 7.2 to 10.0 with -accel tcg");

    /* QEMU's table is read-only, so the class gets a copy. */
    memcpy(operations, class[word], sizeof(operations));
    class[word] = operations;

    void **rewind_slot = find_slot(operations, qemu.handle_breakpoint) - REWIND_BEFORE_BREAKPOINT;

    qemu_rewind = *rewind_slot;
    rewound = hooks->rewound;
    *rewind_slot = rewind_and_tell;
    *find_slot(operations, qemu.handle_breakpoint) = hooks->breakpoint;
    *find_slot(operations, qemu.deliver_exception) = hooks->exception;
    *find_slot(operations, qemu.deliver_interrupt) = hooks->interrupt;
}

void qemu_overlay_registers(u64 address, u64 size, qemu_device_read *read, qemu_device_write *write,
                            void *data)
{
    struct device_operations {
        qemu_device_read *read;
        qemu_device_write *write;
        void *defaults[16];
    } *device = allocate(1, sizeof(*device));
    void *region = allocate(1, REGION_BYTES);

    device->read = read;
    device->write = write;
    qemu.init_device_region(region, NULL, device, data, "vpmu", size);
    qemu.overlay_region(qemu.system_memory(), address, region, ABOVE_THE_APIC);
}
