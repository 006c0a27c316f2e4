/* --topdown, which `stat` and the commands that record share. */
#pragma once

#include "host/cli/options.h"
#include "lib/wire/counters.h"

void take_topdown(const struct option_use *use);

/* `help` goes on to name the terms. */
#define TOPDOWN_OPTION(help)                                                                       \
    {                                                                                              \
        "topdown", 0, "[=TERMS]",                                                                  \
            help ". The terms: 2 (the second level too), and u or k (one ring only)",              \
            take_topdown, .target = NULL                                                           \
    }

bool topdown_is_wanted(void);
void topdown_add_to_setup(struct counter_setup_message *setup);
