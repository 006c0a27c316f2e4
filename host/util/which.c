#include "host/util/which.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/memory.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

static char *search(const char *name, int needed_access)
{
    const char *folders = getenv("PATH");

    for (const char *next = folders ? folders : DEFAULT_PATH; next;) {
        int length = (int)strcspn(next, ":");
        char *path = length ? xprintf("%.*s/%s", length, next, name) : xprintf("./%s", name);
        struct stat status;

        if (!stat(path, &status) && S_ISREG(status.st_mode) && !access(path, needed_access))
            return path;
        free(path);
        next = next[length] ? next + length + 1 : NULL;
    }
    return NULL;
}

char *which(const char *name)
{
    char *path = search(name, X_OK);

    return path ? path : search(name, F_OK);
}
