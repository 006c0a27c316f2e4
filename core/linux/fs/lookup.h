/* From a path to a node. These may sleep on the host, and return 0 or minus an errno. What they
 * find stays until the syscall returns. */
#pragma once

#include "core/linux/fs/descriptors.h"

/* As access() has them. */
enum {
    MAY_EXECUTE = 1,
    MAY_WRITE = 2,
    MAY_READ = 4
};

struct place {
    struct node *node;      /* NULL if only the last name is missing */
    struct node *directory; /* NULL if the path ends in ".", "..", the root or a descriptor */
    s64 absence;            /* the error for a missing node */
    bool wants_directory;   /* the path ends in a slash */
    size_t length;
    char name[MAX_NAME_LENGTH];
};

/* Of `flags`, AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH count, and this: */
#define PATH_TO_READ (1 << 29) /* the file's content will be needed next */
s64 path_resolve(int directory, u64 path, int flags, struct place *place);
/* The same for a path in the kernel, from the working directory. It also takes this flag: */
#define PATH_WITHOUT_HOST (1 << 30) /* what the host has not told yet is missing */
s64 path_resolve_text(const char *path, int flags, struct place *place);

/* The same for a node that must exist. */
s64 path_find(int directory, u64 path, int flags, struct node **node);
s64 path_find_text(struct node *directory, const char *path, struct node **node);

/* The entry in which to make, replace or remove the place's node, if the program may. */
s64 place_entry(const struct place *place, struct entry **entry);

/* Makes a node at a place that has none, with the umask applied. */
s64 place_create(struct place *place, u32 mode);

/* node_create() for a node that belongs to the caller. */
struct node *node_create_own(u32 mode);

/* If the caller has its owner's rights. */
bool node_is_own(const struct node *node);

bool node_permits(const struct node *node, unsigned access);
