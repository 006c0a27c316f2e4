/* The banks in which the processor logs hardware errors. */
#pragma once

#include "lib/types.h"

/* Writes ", bank N status X address Y" for each of this CPU's banks that holds an error. */
void machine_check_describe(char *text, size_t size);
