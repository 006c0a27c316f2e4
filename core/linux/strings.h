/* A program's arguments, or its environment. */
#pragma once

#include "lib/types.h"

#define COMMAND_LIMIT 256 /* how much of the arguments a trace holds */

/* Strings one after another, each with its NUL. Zeroed, it is empty. */
struct string_block {
    char *data;
    size_t size, capacity;
};

/* False if there is no memory. A NUL follows the data, so even a piece of a string ends. */
bool strings_append(struct string_block *block, struct bytes piece);

size_t strings_count(const struct string_block *block);
void strings_free(struct string_block *block);
