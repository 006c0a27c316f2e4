/* Loads a program and its interpreter into a new address space. */
#pragma once

#include "core/linux/fs/node.h"
#include "core/linux/strings.h"
#include "core/space/space.h"

struct load {
    /* Given. */
    struct node *program;
    const char *path; /* as the caller of execve wrote it */
    const struct string_block *arguments, *environment;

    /* On success. */
    struct space *space;
    u64 entry, stack_pointer;

    /* On failure, for the first process, which has nobody to take an errno. */
    char culprit[MAX_PATH_SIZE];
    const char *fault; /* words that follow the culprit's name; NULL if the errno says it all */
};

/* Checks that the caller may run the file, and fetches it. 0 or minus an errno, as for the next. */
s64 loader_open(struct node *file);

/* It sleeps only before it has made the space, and a failure leaves nothing behind. */
s64 loader_load(struct load *load);
