#pragma once

#include "host/machine/qemu/process.h"

/* The host's processor as it is, with its counters and its invariant TSC. */
#define KVM_CPU_MODEL "host,pmu=on,migratable=off"

/*
 * NULL if firmware really boots under KVM, else a phrase for why not: /dev/kvm can open and not
 * work. The answer is kept until the host reboots; `distrusts_failure` tries again after a no.
 */
char *kvm_problem(bool distrusts_failure);

/* The FACILITY_* bits that KVM gives a guest. */
unsigned kvm_facilities(void);

/* Gives each vCPU a host CPU of its own, out of those that we may use. */
void kvm_pin_cpus(struct qemu_process *process, unsigned cpu_count);
