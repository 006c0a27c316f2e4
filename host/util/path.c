#include "host/util/path.h"

#include <limits.h>
#include <string.h>

char *path_join(const char *folder, const char *name)
{
    if (name[0] == '/')
        return xstrdup(name);
    return xprintf("%s/%s", strcmp(folder, "/") ? folder : "", name);
}

char *path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? xprintf("%.*s", slash == path ? 1 : (int)(slash - path), path) : xstrdup(".");
}

const char *path_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool path_is_within(const char *path, const char *root)
{
    size_t length = strcmp(root, "/") ? strlen(root) : 0;

    return !strncmp(path, root, length) && (path[length] == '/' || !path[length]);
}

bool path_is_plain(struct bytes path)
{
    if (!path.size || path.size >= PATH_MAX || path.data[0] != '/' ||
        memchr(path.data, '\0', path.size))
        return false;
    if (path.size == 1)
        return true;
    for (size_t start = 1, end = 1; end <= path.size; end++) {
        if (end < path.size && path.data[end] != '/')
            continue;
        /* "", "." and ".." are the prefixes of "..". */
        if (end - start <= 2 && !memcmp(path.data + start, "..", end - start))
            return false;
        start = end + 1;
    }
    return true;
}
