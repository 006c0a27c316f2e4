#include "host/util/package.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/util/mapped_file.h"
#include "host/util/memory.h"
#include "host/util/path.h"
#include "lib/string.h"

/* /bin and /lib are links into /usr, but packages list their files under either name. */
static void search_database(const char *path, int output)
{
    const char *older_path = path_is_within(path, "/usr") ? path + strlen("/usr") : NULL;
    const char *words[] = {"dpkg-query", "--search", path, older_path, NULL};
    posix_spawn_file_actions_t actions;
    pid_t child;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (!posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ))
        waitpid(child, NULL, 0);
    posix_spawn_file_actions_destroy(&actions);
}

/* Its lines are "PACKAGE[:ARCHITECTURE]: PATH", or a sentence about a diversion. */
static char *owner_in(FILE *listing)
{
    char *line = NULL, *owner = NULL;
    size_t capacity = 0;

    rewind(listing);
    while (!owner && getline(&line, &capacity, listing) > 0) {
        size_t length = strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789+-.");

        if (length && line[length] == ':')
            owner = text_of_bytes((struct bytes){(const u8 *)line, length});
    }
    free(line);
    return owner;
}

/* glibc and Python keep theirs in the main archive, under an older kind of name. */
static char *debug_package_of(const char *package)
{
    const char *python = package + (strncmp(package, "lib", 3) ? 0 : 3);

    if (!strcmp(package, "libc6"))
        return xstrdup("libc6-dbg");
    if (!strncmp(python, "python3.", strlen("python3.")))
        return xprintf("%.*s-dbg", (int)strcspn(python, "-"), python);
    return xprintf("%s-dbgsym", package);
}

char *debug_package_for(const char *path)
{
    bool may_be_packaged = path_is_within(path, "/usr") || path_is_within(path, "/opt");

    /* dpkg-query would take these for a pattern. */
    if (!may_be_packaged || strpbrk(path, "*?[\\"))
        return NULL;

    FILE *listing = fdopen(memory_file("list of packages", (struct bytes){0}, 0), "r");
    if (!listing)
        return NULL;
    search_database(path, fileno(listing));

    char *owner = owner_in(listing), *package = owner ? debug_package_of(owner) : NULL;
    fclose(listing);
    free(owner);
    return package;
}
