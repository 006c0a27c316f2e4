/* The machine's description for a bug report: lib/wire/inventory.h. */
#pragma once

#include "lib/boot_info.h"

/* `boot` stays where it is. */
void inventory_init(const struct boot_info *boot);

/* With the kernel lock. */
void inventory_send(void);
