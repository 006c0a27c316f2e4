/* The one place where a failure ends the run. */
#pragma once

#include "core/base/failure.h"
#include "core/base/outcome.h"
#include "lib/string.h"

static inline void run_end_if(const struct failure *failure)
{
    if (failure)
        run_end(&(struct exit_message){.cause = failure->cause,
                                       .reason = bytes_of_text(failure->reason)});
}
