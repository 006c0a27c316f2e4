/* Recognises CPython, as a program or as a library, and describes it for the kernel. */
#pragma once

#include "lib/wire/python.h"

#define CPYTHON_EVAL "_PyEval_EvalFrameDefault"

/* False if the file is no CPython. It needs only the dynamic symbols. */
bool cpython_describe(struct bytes elf_file, struct python_layout_message *layout);
