/* Loads the program and its interpreter, and readies the calling thread to enter it. */
#pragma once

#include "core/base/failure.h"
#include "lib/types.h"

const struct failure *exec_load(const char *path);
