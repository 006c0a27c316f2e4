/*
 * Signals as flags, so that a run can end in order. They interrupt a wait, but one that comes just
 * before it does not: wait for no longer than SIGNAL_CHECK_MS at a time.
 */
#pragma once

#include "lib/types.h"

#define SIGNAL_CHECK_MS 100

/* SIGINT, SIGTERM and SIGHUP ask for a stop, SIGUSR1 for a stack dump, and SIGPIPE is ignored. */
void signals_catch(void);

/* The first signal that asked for a stop, or 0. */
int stop_signal(void);

/* Whether the user has asked again since. */
bool stop_is_urgent(void);

/* For a wait with nothing to save yet: exits with 128 + the signal if a stop was asked for. */
void exit_if_stopped(void);

/* Whether SIGUSR1 has come since the last call. */
bool take_stack_dump_signal(void);
