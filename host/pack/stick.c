#include "host/pack/stick.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/pack/disk.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/memory.h"
#include "host/util/progress.h"
#include "host/util/sort.h"
#include "host/util/text.h"
#include "lib/link/stick.h"
#include "lib/string.h"

struct names {
    ARRAY(char *) all;
};

static bool is_folder(const char *path)
{
    struct stat status;

    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static struct names list_files(const char *path)
{
    struct names names = {0};

    if (!is_folder(path)) {
        char *lines = disk_list(path), *rest = lines;

        for (char *line; (line = strsep(&rest, "\n"));)
            *array_push(&names.all) = xstrdup(line + strspn(line, ":/"));
        free(lines);
        return names;
    }

    DIR *folder = opendir(path);
    if (!folder)
        fail("cannot read %s: %m", path);
    for (const struct dirent *entry; (entry = readdir(folder));)
        *array_push(&names.all) = xstrdup(entry->d_name);
    closedir(folder);
    return names;
}

static void free_names(struct names *names)
{
    for (size_t i = 0; i < names->all.count; i++)
        free(names->all.items[i]);
    free(names->all.items);
}

static void append_file(const char *path, const char *name, int output)
{
    if (!is_folder(path)) {
        disk_copy_out(path, name, output);
        return;
    }

    char *whole = xprintf("%s/%s", path, name);
    struct bytes content;

    if (!map_file(whole, &content))
        fail("cannot read %s: %m", whole);
    for (size_t done = 0; done < content.size;) {
        ssize_t size = write(output, content.data + done, content.size - done);

        if (size <= 0)
            fail("cannot hold %s in memory: %m", whole);
        done += (size_t)size;
    }
    unmap_file(content);
    free(whole);
}

bool is_stick(const char *path)
{
    struct stat status;

    if (stat(path, &status))
        return false;

    bool may_be_disk = S_ISREG(status.st_mode) || S_ISBLK(status.st_mode);
    if (!S_ISDIR(status.st_mode) && !(may_be_disk && disk_is_ours(path)))
        return false;

    struct names names = list_files(path);
    bool has_mark = false;

    for (size_t i = 0; i < names.all.count; i++)
        has_mark |= !strcasecmp(names.all.items[i], STICK_MARK);
    free_names(&names);
    return has_mark;
}

static bool is_run_file(const char *name)
{
    char pattern[] = STICK_FILE_PATTERN;

    for (char *digit = strchr(pattern, '#'); digit; digit = strchr(digit, '#'))
        *digit = '?';
    return !fnmatch(pattern, name, FNM_CASEFOLD);
}

static int compare_names(const void *one, const void *other)
{
    return strcasecmp(*(char *const *)one, *(char *const *)other);
}

int stick_read_runs(const char *path, u64 *size)
{
    PROGRESS_STEP("reading %s", path);
    int runs = memory_file("runs", (struct bytes){0}, 0);
    struct names names = list_files(path);
    size_t boots = 0, finished = 0;

    *size = 0;
    array_sort(&names.all, compare_names);
    for (size_t i = 0; i < names.all.count; i++) {
        const char *name = names.all.items[i];
        u64 before = *size;

        if (!is_run_file(name))
            continue;
        append_file(path, name, runs);
        *size = (u64)lseek(runs, 0, SEEK_END);
        boots++;
        if (*size - before > strlen(STICK_FIRST_LINE)) {
            finished++;
        } else {
            char *safe = text_made_safe(bytes_of_text(name));

            log_warning("%s holds no trace: that boot lost power or hung before its job ended",
                        safe);
            free(safe);
        }
    }
    free_names(&names);
    if (!boots)
        fail("%s holds no run; boot a PC from it, and wait until its screen says Finished", path);
    if (!finished)
        fail("no job has ended on %s; wait until the PC's screen says Finished, or give `image` a "
             "--timeout",
             path);
    lseek(runs, 0, SEEK_SET);
    return runs;
}

const char *stick_read_image(const char *path)
{
    static char name[sizeof("/proc/self/fd/2147483647")];
    int image = memory_file("image", (struct bytes){0}, 0);

    append_file(path, DISK_BOOT_FILE, image);
    snprintf(name, sizeof(name), "/proc/self/fd/%d", image);
    return name;
}
