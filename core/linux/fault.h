/* The program's exceptions: a page to supply, or a signal to send. */
#pragma once

#include "arch/trap.h"

/* `address` is CR2. Needs the kernel lock. */
void fault_handle(struct trap_frame *frame, u64 address);
