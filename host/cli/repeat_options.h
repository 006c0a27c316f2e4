/* --clear-env and --deterministic. */
#pragma once

#include "host/cli/options.h"
#include "host/machine/machine.h"

extern const struct option_group repeat_options;

bool deterministic_is_wanted(void);

/* Before the job gets its variables and files. */
void repeat_add_to_job(struct job *job);

/* Fails if that kind of machine cannot do what was asked. */
void repeat_check_machine(enum machine_kind kind);
