/*
 * The stick that we were booted from, as a line. A run gathers in memory and the firmware writes
 * it afterwards, so that none of the firmware's code runs beside the program.
 */
#pragma once

#include "core/link/line.h"
#include "lib/boot_info.h"

/* On the boot CPU, while its APIC is as the firmware left it. */
void stick_line_adopt(const struct boot_info *boot);

const struct line *stick_line_open(void);
