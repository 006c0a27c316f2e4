/* `script --itrace`: the views of a trace's PT. */
#pragma once

#include "host/report/script.h"

void itrace_print_instructions(const struct script *script);
void itrace_print_branches(const struct script *script);
void itrace_print_calls(const struct script *script);
void itrace_print_packets(const struct script *script);

/* The packets in a file that is no trace of ours: raw PT, or a perf.data. */
bool is_foreign_pt_file(struct bytes file);
void itrace_print_foreign_packets(FILE *out, const char *path, struct bytes file);
