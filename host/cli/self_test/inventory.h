/* The machine's part of a self-test's file: alarms, CPUID, ACPI tables and the memory map. */
#pragma once

#include <stdio.h>

#include "host/trace/trace.h"

/* `trace` is of a job with `sends_inventory` and all CPUs, which an older kernel only half fills.
 */
void inventory_print(FILE *out, struct trace *trace);

/* False for a kernel from before the inventory. */
bool inventory_is_whole(const struct trace *trace);
