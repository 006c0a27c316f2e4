/* The instructions that the plugin carries out in QEMU's place: cpuid, rdmsr, wrmsr and rdpmc. */
#pragma once

#include "host/vpmu/instruction.h"
#include "host/vpmu/qemu/api.h"

/* What must run before an instruction with that role, or NULL. Its data is the instruction. */
qemu_exec_callback *system_instruction_callback(enum role role);
