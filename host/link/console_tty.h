/* A serial port of this machine. */
#pragma once

#include "lib/types.h"

/* In raw mode, 8N1, with no flow control. Fails with a message. */
int tty_open(const char *path, u64 baud);

/* Puts the settings back, if any were changed. Also runs at exit. */
void tty_restore(void);
