/*
 * Turns what QEMU runs into what a processor retires. A block retires once the next address is
 * known: on entry to the next block, or when an interrupt or a fault comes first.
 */
#pragma once

#include "host/vpmu/qemu/hooks.h"

extern const struct qemu_hooks execution_hooks;

/* `block` is the struct block that the CPU is about to run. */
void execution_on_block(unsigned cpu_index, void *block);

/* The same, but faster where the model runs and a little slower elsewhere. */
void execution_on_modelled_block(unsigned cpu_index, void *block);
