/* Choices that follow from the CPUs' APIC ids. */
#pragma once

#include "core/base/cpu.h"

/* Whether to leave xAPIC mode, on the machine in acpi_machine. */
bool should_enter_x2apic(const struct cpuid_table *cpuid);

/* The last CPU that a device's interrupt can reach, or else the last of all. */
struct cpu *choose_service_cpu(struct cpu *const *cpus, size_t count);
