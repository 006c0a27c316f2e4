/* Holds each CPU of a machine under KVM on a host CPU of its own, and all else away from there. */
#pragma once

#include "host/machine/qemu/host_cpus.h"

/* A zeroed one has pinned nothing. */
struct pinning {
    struct host_cpus cpus;
    cpu_set_t own_before; /* this command's own affinity */
    char *warning;        /* about what will colour the figures, or NULL */
};

void pinning_begin(struct pinning *pinning, struct qemu_process *process, unsigned cpu_count);
void pinning_end(struct pinning *pinning);
