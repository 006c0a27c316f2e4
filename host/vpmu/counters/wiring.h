/* Silicon takes any event on any counter, and counts something else where the two are not wired. */
#pragma once

#include "host/vpmu/base.h"

struct cpu;

/* Reports a violation if this general counter cannot count what an enabled `select` asks for. */
void wiring_check(const struct cpu *cpu, unsigned counter, u64 select);
