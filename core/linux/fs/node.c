#include "core/linux/fs/node.h"

#include "core/base/job.h"
#include "core/linux/clocks.h"
#include "core/memory/heap.h"
#include "lib/string.h"

#define FIRST_BUCKET_COUNT 1024
#define FIRST_COOKIE       2 /* after "." and ".." */

static struct {
    struct node *root;
    struct entry **buckets;
    size_t bucket_count, entry_count;
    u64 last_id, last_cookie;
} tree JOB_STATE;

struct node *node_create(u32 mode)
{
    /* Nodes are never freed, so a program that makes them without end must fail in good time. */
    struct node *node = heap_has_plenty() ? heap_alloc(sizeof(*node)) : NULL;

    if (node)
        *node = (struct node){
            .id = ++tree.last_id,
            .modified = (u64)clock_read(CLOCK_REALTIME),
            .mode = mode,
            .user_id = (u32)job.user_id,
            .group_id = (u32)job.group_id,
        };
    return node;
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
    if (!tree.root && (tree.root = create_host_directory()))
        tree.root->links = 1;
    return tree.root;
}

/* FNV-1a. */
static struct entry **bucket_of(const struct node *directory, struct bytes name)
{
    u64 hash = 0xcbf29ce484222325 ^ directory->id << 8;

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

struct entry *entry_make(struct node *directory, struct bytes name)
{
    struct entry *entry = entry_find(directory, name);

    if (entry || name.size > MAX_NAME_LENGTH || !name.size || !heap_has_plenty())
        return entry;
    if (tree.entry_count >= tree.bucket_count)
        add_buckets();
    if (!tree.buckets || !(entry = heap_alloc(sizeof(*entry) + name.size + 1)))
        return NULL;
    entry->directory = directory;
    entry->length = (u8)name.size;
    memcpy(entry->name, name.data, name.size);
    add_to_bucket(entry);
    tree.entry_count++;
    return entry;
}

void entry_move_to_end(struct entry *entry)
{
    list_remove(&entry->in_directory);
    list_append(&entry->directory->entries, &entry->in_directory);
    entry->cookie = FIRST_COOKIE + tree.last_cookie++;
}

void entry_set(struct entry *entry, struct node *node)
{
    struct node *old = entry->node;

    entry->node = node;
    entry->refused = false;
    if (!node)
        list_remove(&entry->in_directory);
    else if (!old)
        entry_move_to_end(entry);
    if (node) {
        node->entry = entry;
        node->links++;
        content_hold(&node->content);
    }
    if (old) {
        old->links--;
        content_release(&old->content);
    }
}

void entry_change(struct entry *entry, struct node *node)
{
    entry_set(entry, node);
    entry->directory->modified = (u64)clock_read(CLOCK_REALTIME);
    entry->directory->own_time = true;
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

    for (struct bytes name; directory && (name = path_next_name(&path)).size;) {
        struct entry *entry = entry_make(directory, name);

        if (entry && !entry->node)
            entry_set(entry, create_host_directory());
        directory = entry && entry->node && S_ISDIR(entry->node->mode) ? entry->node : NULL;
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
        return bytes_of_text("/(unnamed)");
    return entry_path(node->entry, buffer);
}

struct bytes node_hash(const struct node *node)
{
    return (struct bytes){node->hash, node->has_hash && !node->content.written ? HASH_SIZE : 0};
}

const struct unwind_table *node_unwind_table(const struct node *node)
{
    return node->content.written ? NULL : node->unwind_table;
}
