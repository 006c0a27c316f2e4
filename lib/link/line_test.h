/* How a side finds out whether binary frames get through. */
#pragma once

#include "lib/types.h"

#define LINE_TEST_MAX_SIZE 320

/* Writes a sealed frame that any console which is not clean will damage. Returns its size. */
size_t line_test_seal(bool from_host, u8 out[LINE_TEST_MAX_SIZE]);

/* Whether ssh or ipmitool might take some of these bytes for a command. No test can try that. */
bool holds_console_escape(struct bytes bytes);
