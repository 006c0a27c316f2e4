/* The host's stdin, stdout and stderr. The program sees terminals or pipes, as the host has. */
#pragma once

#include "core/linux/fs/file.h"

/* Opens descriptors 0, 1 and 2. False if there is no memory. */
bool console_open(void);

/* From the service loop: the host's input, with the kernel lock; and that a reader has gone. */
void console_accept(const struct frame *frame);
void console_close_output(u64 descriptor);
