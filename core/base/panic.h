/* A broken invariant. Nothing that the program or the host does may lead here. */
#pragma once

#include "arch/trap.h"

/* Stops every CPU and sends the reason, the registers and the stack to the host. */
PRINTF_LIKE(1, 2) _Noreturn void panic(const char *format, ...);
_Noreturn void panic_at(const struct trap_frame *frame, const char *reason);
