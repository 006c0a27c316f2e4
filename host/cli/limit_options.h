/* --fail-above, which `stat` and `diff` have in common. */
#pragma once

#include "host/cli/options.h"
#include "host/report/limits.h"

extern limit_list limits;

void take_limit(const struct option_use *use);

#define FAIL_ABOVE_OPTION                                                                          \
    {                                                                                              \
        "fail-above", 0, "LIMIT",                                                                  \
            "[EVENT=]PERCENT: exit with 123 if that event, or any, rose by more; can be repeated", \
            take_limit, .target = &limits                                                          \
    }
