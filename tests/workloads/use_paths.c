/*
 * Obeys lines on stdin, so that the paths in them are no arguments: "read PATH", "write PATH",
 * "list PATH", "mkdir PATH" and "link PATH". Prints a line for each: the result, or errno's name.
 */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *obey(const char *verb, const char *path)
{
    static char result[256];

    if (!strcmp(verb, "mkdir"))
        return mkdir(path, ACCESSPERMS) ? NULL : "done";
    if (!strcmp(verb, "link"))
        return symlink("target", path) ? NULL : "done";
    if (!strcmp(verb, "list")) {
        struct dirent **entries;
        int count = scandir(path, &entries, NULL, NULL);

        snprintf(result, sizeof(result), "%d entries", count - 2);
        return count < 0 ? NULL : result;
    }
    FILE *file = fopen(path, verb[0] == 'w' ? "w" : "r");

    if (!file)
        return NULL;
    if (verb[0] == 'w')
        fputs("written", file);
    else
        result[fread(result, 1, sizeof(result) - 1, file)] = '\0';
    return fclose(file) ? NULL : verb[0] == 'w' ? "done" : result;
}

int main(void)
{
    char verb[8], path[4096];

    while (scanf("%7s %4095[^\n]", verb, path) == 2) {
        const char *result = obey(verb, path);

        puts(result ? result : strerrorname_np(errno));
    }
    return 0;
}
