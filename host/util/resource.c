#include "host/util/resource.h"

#include <libgen.h>
#include <stdlib.h>

#include "host/util/log.h"
#include "host/util/memory.h"

static const char *const places[] = {".", "../lib/baretrace"};

char *resource_find(const char *name)
{
    char *command = realpath("/proc/self/exe", NULL);
    char *found = NULL;

    if (!command)
        return NULL;
    const char *folder = dirname(command);

    for (size_t i = 0; i < ARRAY_SIZE(places) && !found; i++) {
        char *path = xprintf("%s/%s/%s", folder, places[i], name);

        found = realpath(path, NULL);
        free(path);
    }
    free(command);
    return found;
}

char *resource_path(const char *name)
{
    char *path = resource_find(name);

    if (!path)
        fail(
            "%s is neither beside this command nor in ../lib/baretrace; run make, or install again",
            name);
    return path;
}
