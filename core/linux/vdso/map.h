/* Puts the vDSO and its data into the program's address space. */
#pragma once

#include "lib/types.h"

/* Returns the vDSO's address, or 0 if there is no memory. */
u64 vdso_map(void);
