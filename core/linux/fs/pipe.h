/* Pipes, between threads or from a signal handler. */
#pragma once

#include "lib/types.h"

#define PIPE_CAPACITY (64 * KIB)
