/* The job's program as a whole: its first process, and the end of all that are left. */
#pragma once

#include "core/base/failure.h"
#include "core/linux/strings.h"

/* What a thread needs of core/run/. */
struct run_calls {
    void (*program_begins)(void);
    void (*enter_program)(void); /* takes a new thread to ring 3 */
    void (*pause)(void);
};

extern const struct run_calls *run_calls;

/* All of these need the kernel lock. The strings must last until the program has begun. */
const struct failure *program_start(const struct string_block *arguments,
                                    const struct string_block *environment,
                                    const struct run_calls *calls);

/* Tells the host what the summary should know. */
void program_report(void);

/* Once the trace is sent: has every thread exit; and, when they have, frees the files. */
void program_wind_down(void);
void program_release(void);
