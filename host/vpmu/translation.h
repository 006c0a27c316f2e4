/* Describes each block as QEMU translates it, and plants the callbacks. */
#pragma once

#include "host/vpmu/cpu.h"

void translation_install(u64 plugin_id);

/*
 * A callback on every memory access is dear, so code has them only while some CPU runs the model.
 * Adding or removing them discards all translations, so the caller must then leave its block.
 */
void translation_want_accesses(struct cpu *cpu, bool wanted);

/* Removes the callbacks if no CPU has needed them of late. True if the caller must leave. */
bool translation_review(struct cpu *cpu);
