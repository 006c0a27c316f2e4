/* The host's stdin, stdout and stderr. The program sees terminals or pipes, as the host has. */
#pragma once

#include "core/linux/fs/file.h"

/* Opens descriptors 0, 1 and 2. False if there is no memory. */
bool console_open(void);

/* Turns a new file into one of the host's terminal; -ENXIO if there is none. */
s64 console_open_terminal(struct file *file);

bool console_owns(const struct file *file);

/* From the service loop, with the kernel lock: the host's input, and that a reader has gone. */
void console_accept(const struct frame *frame);
void console_close_output(u64 descriptor);

/* At the job's end. */
void console_release(void);
