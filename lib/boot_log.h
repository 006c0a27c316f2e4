/*
 * Lines of plain text on the serial console, from a machine that has no link yet. A person can read
 * them, and the host finds them among the firmware's words.
 */
#pragma once

#define BOOT_LOG_LOADED "baretrace: starting the kernel"
#define BOOT_LOG_ALARM  "baretrace alarm: "  /* the start goes on */
#define BOOT_LOG_HALTED "baretrace halted: " /* it does not */
