/* Which of the host's CPUs a machine under KVM gets. */
#pragma once

#include <sched.h>

#include "host/machine/qemu/hardware.h"

#define HOST_DEVICES "/sys/devices"

struct host_cpus {
    unsigned count;                  /* 0 if too few were free */
    unsigned numbers[QEMU_MAX_CPUS]; /* for each CPU of the machine; the last is the service CPU */
    int locks[QEMU_MAX_CPUS];
    unsigned efficient_count; /* how many of the program's are a hybrid processor's E-cores */
    cpu_set_t others; /* for all other threads: off the program's cores, where that can be */
};

/*
 * Takes `count` CPUs out of `allowed` that no other run holds. The program gets cores of one kind
 * if it can, and whole ones if it can. `devices` is HOST_DEVICES.
 */
void host_cpus_take(struct host_cpus *taken, const char *devices, const cpu_set_t *allowed,
                    unsigned count);
void host_cpus_release(struct host_cpus *taken);
