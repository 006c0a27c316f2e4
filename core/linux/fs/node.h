/*
 * The file system: a tree in RAM. Nodes and entries last as long as the job, so a pointer to one
 * stays good across a wait; only a file's content is freed earlier. It all needs the kernel lock.
 */
#pragma once

#include "core/linux/abi.h"
#include "core/space/content.h"
#include "lib/list.h"
#include "lib/unwind/table.h"
#include "lib/wire/files.h"

#define MAX_NAME_LENGTH 255
#define HASH_SIZE       16
#define PERMISSION_BITS 07777u

struct file_ops;

/* A name in a directory. Without a node, it records that there is no such file. */
struct entry {
    struct node *directory, *node;
    struct entry *next_in_bucket;
    struct list_link in_directory;
    u64 cookie; /* its position in a listing */
    bool refused;
    u8 length;
    char name[];
};

struct node {
    struct content content;
    u64 id, modified;
    u32 mode, user_id, group_id, links;
    struct entry *entry; /* its latest name; NULL for the root, and if it never had one */
    struct list entries;
    const char *target; /* of a link */

    bool from_host; /* a directory of which the host may know more, or a file not yet fetched */
    bool changed;   /* by the program, so it goes back to the host */
    bool own_time, own_access; /* the program set them, and the host's no longer count */
    bool has_hash;
    u8 hash[HASH_SIZE];
    const struct unwind_table *unwind_table;

    /* For /dev, /proc and /sys. */
    const struct file_ops *ops;
    u64 device;
    void (*refresh)(struct node *node); /* of a directory, before it is listed or searched */
    bool is_descriptor; /* a link that leads straight to the open file numbered `argument` */
    u64 argument;       /* for `refresh` or `ops` */
};

static inline struct node *node_of(struct content *content)
{
    return container_of(content, struct node, content);
}

/* These return NULL if there is no memory. */
struct node *node_root(void);
struct node *node_create(u32 mode);
struct entry *entry_make(struct node *directory, struct bytes name);

/* Walks an absolute path without asking the host, and makes what is missing. */
struct node *node_make_directories(struct bytes path);
struct entry *entry_make_path(struct bytes path);

struct entry *entry_find(const struct node *directory, struct bytes name);

/* Points the entry at `node`, or at nothing. A new name goes to the end of its directory. */
void entry_set(struct entry *entry, struct node *node);
/* The same at the program's wish, which sets the directory's time. */
void entry_change(struct entry *entry, struct node *node);
void entry_move_to_end(struct entry *entry);

/* The root is its own. */
struct node *node_parent(struct node *node);

bool node_is_empty_directory(const struct node *node);

/* Notes that the program changed it just now. */
void node_touch(struct node *node);

/* The path ends in a NUL, somewhere in `buffer`. It is empty if it would be too long. */
struct bytes entry_path(const struct entry *entry, char buffer[MAX_PATH_SIZE]);
struct bytes node_path(const struct node *node, char buffer[MAX_PATH_SIZE]);

/* These two describe the host's content, so they give nothing once the program has written. */
struct bytes node_hash(const struct node *node);
const struct unwind_table *node_unwind_table(const struct node *node);

/* Takes the next name off the front of a path; empty at its end. */
struct bytes path_next_name(struct bytes *path);
