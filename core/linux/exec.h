/* Replaces the calling process's program. */
#pragma once

#include "core/base/failure.h"
#include "core/linux/strings.h"

/* As execve does, for the first process. */
const struct failure *exec_first(const char *path, const struct string_block *arguments,
                                 const struct string_block *environment);
