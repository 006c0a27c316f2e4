/* The last words of a kernel that broke. */
#pragma once

#include "arch/trap.h"

/* Stops every CPU and sends the reason, the registers and the stack. It trusts no GS. */
_Noreturn void panic_report(const struct trap_frame *frame, const char *reason);
