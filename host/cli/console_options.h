/* Options that both ends of a serial line have. */
#pragma once

#include "host/cli/options.h"
#include "host/link/console.h"

#define MIN_BAUD 1200

/* In the order of enum link_encoding and enum link_transport. */
extern const char *const encoding_names[];
extern const char *const transport_names[];

/* --target and what goes with it. */
extern const struct option_group target_options;

/* NULL without --target. */
const struct console_request *target_from_options(void);
