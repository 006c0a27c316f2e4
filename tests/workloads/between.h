/* For programs that observe what a second process sees. */
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/observe.h"

static inline pid_t start_child(void (*body)(void))
{
    fflush(stdout);

    pid_t child = fork();
    if (child)
        return child;
    body();
    fflush(stdout);
    _exit(0);
}

static inline int status_of(pid_t child)
{
    int status = -1;

    waitpid(child, &status, 0);
    return status;
}

static inline int in_child(void (*body)(void))
{
    return status_of(start_child(body));
}
