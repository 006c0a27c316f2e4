#include "host/link/listing.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What may follow a trace's name: a later pass, the trace before, the program's files. */
#define OWN_SUFFIXES "?(.+([0-9]))?(.old)?(.files)"

static int compare_names(const struct dirent **one, const struct dirent **other)
{
    return strcmp((*one)->d_name, (*other)->d_name);
}

void listing_open(struct listing *listing, int folder, const struct job *job)
{
    *listing = (struct listing){.folder = folder};
    listing->count = scandirat(folder, ".", &listing->entries, NULL,
                               job->settings.deterministic ? compare_names : NULL);
    if (!listing->entries)
        close(folder);
}

void listing_close(struct listing *listing)
{
    for (int i = 0; i < listing->count; i++)
        free(listing->entries[i]);
    if (listing->entries)
        close(listing->folder);
    free(listing->entries);
    *listing = (struct listing){0};
}

const char *listing_next(struct listing *listing)
{
    return listing->next < listing->count ? listing->entries[listing->next++]->d_name : NULL;
}

bool listing_leaves_out(const struct job *job, const char *path)
{
    for (size_t i = 0; i < job->own_files.count; i++) {
        size_t length = strlen(job->own_files.items[i]);

        if (!strncmp(path, job->own_files.items[i], length) &&
            !fnmatch(OWN_SUFFIXES, path + length, FNM_EXTMATCH))
            return true;
    }
    return false;
}
