/* A job in a QEMU that is started for it. */
#pragma once

#include "host/machine/machine.h"

/* Returns the status that we should exit with. */
int qemu_run(const struct machine *machine, const struct session_plan *plan);
