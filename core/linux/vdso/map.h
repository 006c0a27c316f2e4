/* Gives programs their vDSO. */
#pragma once

#include "core/space/space.h"

/* Once for a job. False if there is no memory. */
bool vdso_create(void);
void vdso_release(void);

/* Returns its address, or 0 if there is no memory. */
u64 vdso_map(struct space *space);
