#pragma once

#include <stdio.h>

#include "host/cli/command.h"

/* Fails, suggesting the nearest name, if there is no such subcommand. */
const struct command *command_named(const char *name);

void print_overview(FILE *out);
void print_command_help(const struct command *command);

/* Both come from the same tables as --help. */
void print_manual(void);
void print_completion(void);

/* "-F, --freq HZ". The caller frees it. */
char *option_synopsis(const struct option_spec *spec);
