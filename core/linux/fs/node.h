/*
 * The file system: a tree in RAM. A node lasts as long as its content has users: names, open files,
 * mappings, and syscalls that have looked it up. Keep no entry across a wait. It all needs the
 * kernel lock.
 */
#pragma once

#include "core/linux/abi.h"
#include "core/space/content.h"
#include "lib/list.h"
#include "lib/wire/files.h"

#define MAX_NAME_LENGTH 255
#define PERMISSION_BITS 07777u

struct file_ops;

/* A name in a directory. Without a node, it records that there is no such file. */
struct entry {
    struct node *directory, *node;
    struct entry *next_in_bucket;
    struct list_link in_directory; /* among its entries, or its absences */
    struct list_link in_names;     /* of its node; without one, among those that may be forgotten */
    u64 cookie;                    /* its position in a listing */
    bool refused;
    bool is_on_host; /* so, without a node, it says that the program removed that file */
    u8 length;
    char name[];
};

struct node {
    struct content content;
    u64 number; /* see node_number() */
    u64 modified;
    u64 accessed;       /* if `has_access_time`; reading does not set it */
    u64 status_changed; /* 0 if that was when it was modified */
    u32 mode, user_id, group_id, links;
    struct entry *entry; /* its latest name; NULL for the root, and if it has none */
    struct list names;
    const char *last_path;         /* once it has lost them all */
    struct list entries, absences; /* of a directory */
    const char *target;            /* of a link; from the heap */
    struct list_link in_graveyard;
    struct list locks, lock_waiters;
    u8 seals;
    bool takes_seals, has_access_time;

    bool from_host; /* a directory of which the host may know more, or a file not yet fetched */
    bool changed;   /* by the program, so it goes back to the host */
    bool own_time, own_access; /* the program set them, and the host's no longer count */

    /* For a perf map or a jitdump: see jit_files.h. */
    struct {
        u8 format; /* enum jit_format */
        u32 process;
        u64 sent_until;
    } jit;

    /* For /dev, /proc and /sys. */
    const struct file_ops *ops;
    u64 device;
    /* Of a directory, before it is searched for that name; or listed, if the name is empty. */
    void (*refresh)(struct node *node, struct bytes name);
    bool is_descriptor; /* a link that leads straight to its owner's open file `argument` */
    u32 owner;          /* a process or thread */
    u64 argument;       /* for `refresh` or `ops` */
};

static inline struct node *node_of(struct content *content)
{
    return container_of(content, struct node, content);
}

/* These two take NULL. */
static inline struct node *node_hold(struct node *node)
{
    if (node)
        content_hold(&node->content);
    return node;
}

static inline void node_release(struct node *node)
{
    if (node)
        content_release(&node->content);
}

/* These return NULL if there is no memory. A new node has no user: name it or open it at once. */
struct node *node_root(void);
struct node *node_anonymous(void);  /* all files of no type share it, as on Linux */
struct node *node_create(u32 mode); /* it belongs to the user who started the job */
struct entry *entry_make(struct node *directory, struct bytes name);

/* Walks an absolute path without asking the host, and makes what is missing. */
struct node *node_make_directories(struct bytes path);
struct entry *entry_make_path(struct bytes path);

struct entry *entry_find(const struct node *directory, struct bytes name);

/* Points the entry at `node`, or at nothing, which may free it. A new name is listed last. */
void entry_set(struct entry *entry, struct node *node);
/* The same at the program's wish, which sets the directory's time. */
void entry_change(struct entry *entry, struct node *node);
void entry_move_to_end(struct entry *entry);

/* The inode number. It is given on first sight, so the order in which files arrive cannot show. */
u64 node_number(struct node *node);

/* The root is its own. */
struct node *node_parent(struct node *node);

bool node_is_empty_directory(const struct node *node);

/* Notes that the program changed it just now. */
void node_touch(struct node *node);

/* The path ends in a NUL, somewhere in `buffer`. It is empty if it would be too long. */
struct bytes entry_path(const struct entry *entry, char buffer[MAX_PATH_SIZE]);
struct bytes node_path(const struct node *node, char buffer[MAX_PATH_SIZE]);

/* Frees the tree, once the job has no process. */
void nodes_release(void);

/* Takes the next name off the front of a path; empty at its end. */
struct bytes path_next_name(struct bytes *path);
