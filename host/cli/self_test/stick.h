/* The self-test with no host: its checks baked into a stick, and their runs read back. */
#pragma once

#include "host/cli/self_test/checks.h"

void stick_test_write(const char *output);

/* Fails unless a self-test has run from that stick. The latest is the one that counts. */
void stick_test_open(const char *stick);

/* Puts the run that the PC made into the trace `path`. With NULL, that is its inventory. */
int stick_test_take_check(const struct check *check, const char *path);
