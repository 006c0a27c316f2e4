#include "host/util/which.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/memory.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

static char *search(const char *folders, const char *name, int needed_access)
{
    for (const char *next = folders; next;) {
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

char *which_in(const char *folders, const char *name)
{
    char *path = search(folders, name, X_OK);

    return path ? path : search(folders, name, F_OK);
}

char *which(const char *name)
{
    const char *folders = getenv("PATH");

    return which_in(folders ? folders : DEFAULT_PATH, name);
}
