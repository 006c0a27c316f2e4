/* /dev/ptmx, /dev/pts/N and /dev/tty. */
#pragma once

#include "core/linux/tty/terminal.h"

#define SLAVE_DEVICE(number) (136 << 8 | ((number)&0xff) | (u64)((number) & ~0xffu) << 12)

extern struct list terminals; /* those whose master is open */

/* False if there is no memory. */
bool pty_create_devices(void);
