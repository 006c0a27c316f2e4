/* A broken invariant. Nothing that the program or the host does may lead here. */
#pragma once

#include "lib/types.h"

/* Stops every CPU and sends the reason, the registers and the stack to the host. */
PRINTF_LIKE(1, 2) _Noreturn void panic(const char *format, ...);
