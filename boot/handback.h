/*
 * Lends the processor back to a firmware whose boot services were never ended. Its interrupts stay
 * masked: its disk drivers poll, and need a tick only to give up on a device that has failed.
 */
#pragma once

#include "lib/types.h"

/* Notes the state that the firmware expects. False if there is no memory for its stack. */
bool handback_prepare(void);

/* From the kernel, on the loader's page tables and with interrupts off. */
void handback_call(void (*function)(void));
