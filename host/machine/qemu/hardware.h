/* The machine that QEMU plays. */
#pragma once

#include "host/machine/qemu/process.h"

#define QEMU_WINDOW_SIZE (8 * MIB)
#define QEMU_MAX_CPUS    255 /* more would need x2APIC, which QEMU 7.2 does not emulate */
#define QEMU_MAX_NODES   16
#define QEMU_NODE_UNIT   (2 * MIB) /* each node's memory is a multiple of this */

/* All that a saved state depends on, apart from the installation. */
struct qemu_hardware {
    bool uses_kvm;
    bool has_window;
    const char *cpu_model;
    unsigned cpu_count; /* the last is the service CPU */
    unsigned node_count;
    u64 memory;
};

/* The program's CPUs are dealt out in equal runs; the service CPU joins the last of them. */
unsigned qemu_node_of_cpu(const struct qemu_hardware *hardware, unsigned cpu);

/* The host's ends of both transports. A machine has both if it can, so one state serves either. */
struct qemu_ports {
    int serial;
    int window; /* or -1 */
};

/* Adds the machine's options. The caller closes the ports. */
struct qemu_ports qemu_add_hardware(struct qemu_command *command,
                                    const struct qemu_hardware *hardware);
void qemu_close_ports(struct qemu_ports ports);

/* Makes the firmware start the stub. */
void qemu_add_stub(struct qemu_command *command);

/* Waits until the stub runs, and forgets that it said so. */
bool qemu_wait_for_stub(struct qemu_process *process, u64 limit_ns);
