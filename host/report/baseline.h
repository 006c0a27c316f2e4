/* Reads back what `stat --json` wrote. */
#pragma once

#include "host/report/limits.h"

/*
 * Takes it as editors and shells save it: in UTF-8 or UTF-16, laid out in any way, and with our own
 * messages among its lines. Gives NULL, or what is wrong with it. `pool` owns all the text.
 */
const char *baseline_parse(struct bytes content, struct pool *pool,
                           struct measurement *measurement);
