#include "core/linux/fs/node.h"

#include "core/base/job.h"
#include "core/linux/clocks.h"
#include "core/linux/fs/jit_files.h"
#include "core/memory/heap.h"
#include "lib/string.h"

#define FIRST_BUCKET_COUNT 1024
#define MOST_ABSENCES      4096 /* that are kept only to save asking the host again */
#define FIRST_COOKIE       2    /* after "." and ".." */

static struct {
    struct node *root, *anonymous;
    struct entry **buckets;
    size_t bucket_count, entry_count;
    u64 last_number, last_cookie;
    struct list forgettable; /* oldest first */
    size_t forgettable_count;
    struct list graveyard;
} tree JOB_STATE;

static void bury(struct content *content);

struct node *node_create(u32 mode)
{
    struct node *node = heap_has_plenty() ? heap_alloc(sizeof(*node)) : NULL;

    if (node)
        *node = (struct node){
            .content.destroy = bury,
            .modified = (u64)clock_read(CLOCK_REALTIME),
            .mode = mode,
            .user_id = (u32)job.user_id,
            .group_id = (u32)job.group_id,
        };
    return node;
}

u64 node_number(struct node *node)
{
    if (!node->number)
        node->number = ++tree.last_number;
    return node->number;
}

static struct node *create_host_directory(void)
{
    struct node *node = node_create(S_IFDIR | 0755);

    if (node)
        node->from_host = job.has_host;
    return node;
}

struct node *node_root(void)
{
    if (!tree.root)
        tree.root = node_hold(create_host_directory());
    if (tree.root)
        tree.root->links = 1;
    return tree.root;
}

struct node *node_anonymous(void)
{
    if (!tree.anonymous)
        tree.anonymous = node_hold(node_create(S_IRUSR | S_IWUSR));
    return tree.anonymous;
}

/* FNV-1a. */
static struct entry **bucket_of(const struct node *directory, struct bytes name)
{
    u64 hash = 0xcbf29ce484222325 ^ (u64)directory << 8;

    for (size_t i = 0; i < name.size; i++)
        hash = (hash ^ name.data[i]) * 0x100000001b3;
    return &tree.buckets[(hash ^ hash >> 32) % tree.bucket_count];
}

static struct bytes name_of(const struct entry *entry)
{
    return (struct bytes){(const u8 *)entry->name, entry->length};
}

static void add_to_bucket(struct entry *entry)
{
    struct entry **bucket = bucket_of(entry->directory, name_of(entry));

    entry->next_in_bucket = *bucket;
    *bucket = entry;
}

static void add_buckets(void)
{
    size_t old_count = tree.bucket_count, count = MAX(4 * old_count, FIRST_BUCKET_COUNT);
    struct entry **old = tree.buckets, **buckets = heap_alloc(count * sizeof(struct entry *));

    if (!buckets)
        return;
    tree.buckets = buckets;
    tree.bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        for (struct entry *entry = old[i], *next; entry; entry = next) {
            next = entry->next_in_bucket;
            add_to_bucket(entry);
        }
    }
    heap_free(old);
}

struct entry *entry_find(const struct node *directory, struct bytes name)
{
    struct entry *entry = tree.buckets ? *bucket_of(directory, name) : NULL;

    while (entry && !(entry->directory == directory && bytes_equal(name_of(entry), name)))
        entry = entry->next_in_bucket;
    return entry;
}

static void leave_lists(struct entry *entry)
{
    tree.forgettable_count -= entry->in_names.list == &tree.forgettable;
    list_remove(&entry->in_names);
    list_remove(&entry->in_directory);
}

/* For one with no node. */
static void free_entry(struct entry *entry)
{
    struct entry **link = bucket_of(entry->directory, name_of(entry));

    while (*link != entry)
        link = &(*link)->next_in_bucket;
    *link = entry->next_in_bucket;
    leave_lists(entry);
    tree.entry_count--;
    heap_free(entry);
}

static void note_absence(struct entry *entry)
{
    list_append(&entry->directory->absences, &entry->in_directory);
    if (entry->is_on_host)
        return;
    if (tree.forgettable_count == MOST_ABSENCES)
        free_entry(list_first(&tree.forgettable, struct entry, in_names));
    list_append(&tree.forgettable, &entry->in_names);
    tree.forgettable_count++;
}

struct entry *entry_make(struct node *directory, struct bytes name)
{
    struct entry *entry = entry_find(directory, name);

    if (entry || name.size > MAX_NAME_LENGTH || !name.size || !heap_has_plenty())
        return entry;
    if (tree.entry_count >= tree.bucket_count)
        add_buckets();
    entry = tree.buckets ? heap_alloc(sizeof(*entry) + name.size + 1) : NULL;
    if (!entry)
        return NULL;
    entry->directory = directory;
    entry->length = (u8)name.size;
    memcpy(entry->name, name.data, name.size);
    add_to_bucket(entry);
    tree.entry_count++;
    note_absence(entry);
    return entry;
}

void entry_move_to_end(struct entry *entry)
{
    list_remove(&entry->in_directory);
    list_append(&entry->directory->entries, &entry->in_directory);
    entry->cookie = FIRST_COOKIE + tree.last_cookie++;
}

/* Returns the node, whose use by this name the caller has to give up. */
static struct node *take_node(struct entry *entry)
{
    struct node *node = entry->node;

    leave_lists(entry);
    entry->node = NULL;
    if (node) {
        node->links--;
        node->entry = list_owner(node->names.last, offsetof(struct entry, in_names));
    }
    return node;
}

static void remember_path(struct node *node)
{
    char path[MAX_PATH_SIZE];

    heap_free((void *)node->last_path);
    node->last_path = heap_copy_text(entry_path(node->entry, path));
}

void entry_set(struct entry *entry, struct node *node)
{
    struct list_link *successor = entry->node ? entry->in_directory.next : NULL;

    if (entry->node && entry->node->links == 1 && !S_ISLNK(entry->node->mode))
        remember_path(entry->node);

    struct node *old = take_node(entry);
    entry->node = node_hold(node);
    entry->refused = false;
    if (node) {
        list_insert(&entry->directory->entries, &entry->in_directory, successor);
        list_append(&node->names, &entry->in_names);
        node->entry = entry;
        node->links++;
        jit_files_note_name(node, (struct bytes){(const u8 *)entry->name, entry->length});
        if (!old)
            entry_move_to_end(entry);
    } else if (entry->is_on_host || entry->directory->from_host) {
        note_absence(entry);
    } else {
        free_entry(entry);
    }
    node_release(old);
}

static void empty_out(struct list *entries)
{
    list_for_each(struct entry, entry, entries, in_directory) {
        struct node *node = take_node(entry);

        free_entry(entry);
        node_release(node);
    }
}

/* A directory takes its tree with it. The outermost call does all the work: trees can be deep. */
static void bury(struct content *content)
{
    bool is_outermost = !tree.graveyard.first;

    list_append(&tree.graveyard, &node_of(content)->in_graveyard);
    while (is_outermost && tree.graveyard.first) {
        struct node *node = list_first(&tree.graveyard, struct node, in_graveyard);

        empty_out(&node->entries);
        empty_out(&node->absences);
        list_remove(&node->in_graveyard);
        heap_free((void *)node->target);
        heap_free((void *)node->last_path);
        heap_free(node);
    }
}

void nodes_release(void)
{
    node_release(tree.root);
    node_release(tree.anonymous);
    heap_free(tree.buckets);
    memset(&tree, 0, sizeof(tree));
}

void entry_change(struct entry *entry, struct node *node)
{
    entry->directory->modified = (u64)clock_read(CLOCK_REALTIME);
    entry->directory->status_changed = 0;
    entry->directory->own_time = true;
    entry_set(entry, node);
}

struct bytes path_next_name(struct bytes *path)
{
    size_t start = 0, end;

    while (start < path->size && path->data[start] == '/')
        start++;
    for (end = start; end < path->size && path->data[end] != '/';)
        end++;
    path->data += end;
    path->size -= end;
    return (struct bytes){path->data - (end - start), end - start};
}

struct node *node_make_directories(struct bytes path)
{
    struct node *directory = node_root();

    for (struct bytes name = path_next_name(&path); directory && name.size;
         name = path_next_name(&path)) {
        struct entry *entry = entry_make(directory, name);

        if (!entry)
            return NULL;

        /* One that the program removed stays removed. */
        struct node *made = entry->node || entry->is_on_host ? NULL : create_host_directory();
        if (made) {
            entry->is_on_host = job.has_host;
            entry_set(entry, made);
        }
        directory = entry->node && S_ISDIR(entry->node->mode) ? entry->node : NULL;
    }
    return directory;
}

struct entry *entry_make_path(struct bytes path)
{
    size_t start = path.size;

    while (start && path.data[start - 1] != '/')
        start--;

    struct node *directory = node_make_directories((struct bytes){path.data, start});
    return directory ? entry_make(directory, (struct bytes){path.data + start, path.size - start})
                     : NULL;
}

struct node *node_parent(struct node *node)
{
    return node->entry ? node->entry->directory : node;
}

bool node_is_empty_directory(const struct node *node)
{
    return S_ISDIR(node->mode) && !node->entries.first;
}

void node_touch(struct node *node)
{
    node->modified = (u64)clock_read(CLOCK_REALTIME);
    node->status_changed = 0;
    node->changed = true;
}

struct bytes entry_path(const struct entry *entry, char buffer[MAX_PATH_SIZE])
{
    char *end = buffer + MAX_PATH_SIZE - 1, *start = end;

    *end = '\0';
    if (!entry)
        *--start = '/';
    for (; entry; entry = entry->directory->entry) {
        if (start - buffer <= entry->length)
            return (struct bytes){(const u8 *)end, 0};
        start -= entry->length;
        memcpy(start, entry->name, entry->length);
        *--start = '/';
    }
    return (struct bytes){(const u8 *)start, (size_t)(end - start)};
}

struct bytes node_path(const struct node *node, char buffer[MAX_PATH_SIZE])
{
    if (!node->entry && node != tree.root)
        return bytes_of_text(node->last_path ?: "/(unnamed)");
    return entry_path(node->entry, buffer);
}
