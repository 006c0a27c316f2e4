/* Replaces each file of a folder while it lists it, as an editor of many files does. */

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILES 2000 /* more than libc reads at once */

static void replace(const char *name)
{
    close(creat(".new", 0600));
    rename(".new", name);
}

static void replace_numbered(int number)
{
    char name[16];

    snprintf(name, sizeof(name), "%d", number);
    replace(name);
}

int main(void)
{
    int visits = 0;

    if (mkdir("folder", 0700) || chdir("folder"))
        return 1;
    for (int i = 0; i < FILES; i++)
        replace_numbered(i);

    DIR *folder = opendir(".");
    for (const struct dirent *entry; visits < 2 * FILES && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        replace(entry->d_name);
        replace_numbered(FILES - 1); /* one that is still to come */
        visits++;
    }
    printf("%d files, %d visits\n", FILES, visits);
    return closedir(folder);
}
