/* PT's timing packets. They all follow the guest's TSC, so a cycle in CYC is one tick of it. */
#pragma once

#include "host/vpmu/cpu.h"

/* Call when tracing starts. No cycles are owed from before. */
void pt_timing_start(struct cpu *cpu);

/* TSC, TMA and CBR, as far as they are enabled. */
void pt_timing_synchronise(struct cpu *cpu);

/* An MTC, if a period has ended. */
void pt_timing_tick(struct cpu *cpu);

/* With CYCEn, call before each packet that may carry a cycle count. */
void pt_timing_stamp(struct cpu *cpu);
