/* Branch records in words, for `info`, `list` and the reports. */
#pragma once

#include "host/report/info.h"

extern const struct info_part branches_info_part;

/* "legacy LBR, 32 deep: all kinds in ring 3". The trace owns it. */
const char *phrase_for_branch_records(struct trace *trace);

/* What a machine offers, on the rest of a line. NULL if its kernel is too old to say. */
void branches_print_offer(const struct branch_setup_message *setup);
