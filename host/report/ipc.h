/* Instructions a cycle for each row, where a sampled group has read both at the same places. */
#pragma once

#include "host/report/report.h"

/* Fills in the rows of a section whose event is either of the two. */
void ipc_add_to_rows(struct section *section);
