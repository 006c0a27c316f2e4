/* MACHINE: where a job runs. */
#pragma once

#include "host/cli/console_options.h"
#include "host/cli/control_options.h"
#include "host/cli/file_options.h"
#include "host/cli/program_options.h"
#include "host/cli/repeat_options.h"
#include "host/machine/machine.h"

extern const struct option_group machine_options;

#define MACHINE_GROUPS                                                                             \
    &run_options, &program_options, &repeat_options, &file_options, &control_options,              \
        &machine_options, &target_options

/* Chosen for a job that needs these FACILITY_* bits. */
const struct machine *machine_from_options(unsigned needs);
