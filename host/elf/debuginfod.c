#include "host/elf/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/util/log.h"
#include "host/util/path.h"
#include "host/util/progress.h"
#include "lib/string.h"

/* To link the library would make every command load curl and its thirty libraries. */
#define IN_LIBRARY(library, function) ((__typeof__(function) *)dlsym(library, #function))

static bool has_failed;

static void give_up(const char *reason)
{
    has_failed = true;
    log_warning("cannot use the servers in " DEBUGINFOD_URLS_ENV_VAR ": %s", reason);
}

static char *fetch_with(void *library, struct bytes build_id)
{
    static _Thread_local debuginfod_client *client; /* it keeps its connections */
    char *path = NULL;

    if (!client)
        client = IN_LIBRARY(library, debuginfod_begin)();

    int descriptor = client ? IN_LIBRARY(library, debuginfod_find_debuginfo)(
                                  client, build_id.data, (int)build_id.size, &path)
                            : -ENOMEM;
    if (descriptor >= 0)
        close(descriptor);
    else if (descriptor != -ENOENT)
        give_up(strerror(-descriptor));
    return path;
}

char *debuginfod_fetch(struct bytes build_id, const char *name)
{
    const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";

    if (has_failed || !servers[strspn(servers, " ")])
        return NULL;

    void *library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);
    if (!library) {
        give_up(DEBUGINFOD_SONAME " is missing; install libdebuginfod1");
        return NULL;
    }

    PROGRESS_STEP("asking debuginfod for the names in %s", path_last_part(name));
    return fetch_with(library, build_id);
}
