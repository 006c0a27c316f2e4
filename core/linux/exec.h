/* Loads the program and its interpreter, and readies the calling thread to enter it. */
#pragma once

#include "lib/types.h"

/* On failure it ends the run with the reason. */
bool exec_load(const char *path);
