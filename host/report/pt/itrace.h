/* `script --itrace`: the views of a trace's PT. */
#pragma once

#include "host/report/script.h"

void itrace_print_instructions(const struct script *script);
void itrace_print_branches(const struct script *script);
void itrace_print_calls(const struct script *script);
void itrace_print_packets(const struct script *script);

/*
 * The packets in a file of raw PT or in a perf.data. False, with nothing printed, if the file is a
 * trace of ours or cannot be read.
 */
bool itrace_print_foreign_packets(FILE *out, const char *path);
