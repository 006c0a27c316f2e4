/* /proc/self/fd: a link for each descriptor. */
#include "core/linux/fs/special.h"
#include "core/memory/heap.h"
#include "lib/format.h"
#include "lib/string.h"

static char *describe(const struct node *node)
{
    char text[MAX_PATH_SIZE];

    if (node->links || S_ISREG(node->mode) || S_ISDIR(node->mode))
        return heap_copy_text(node_path(node, text));

    const char *kind = S_ISFIFO(node->mode)   ? "pipe"
                       : S_ISSOCK(node->mode) ? "socket"
                                              : "anon_inode";
    format_text(text, sizeof(text), "%s:[%lu]", kind, node->id);
    return heap_copy_text(bytes_of_text(text));
}

static void show_descriptor(struct entry *entry, int descriptor, const struct file *file)
{
    struct node *link = entry->node ? entry->node : node_create(S_IFLNK | 0700);
    char *target = link ? describe(file->node) : NULL;

    if (!target)
        return;
    heap_free((void *)link->target);
    link->target = target;
    link->is_descriptor = true;
    link->argument = (u64)descriptor;
    entry_set(entry, link);
}

static void list_descriptors(struct node *directory)
{
    for (int descriptor = 0; descriptor < descriptor_limit(); descriptor++) {
        const struct file *file = descriptor_any_file(descriptor);
        char number[16];
        struct bytes name = {(const u8 *)number,
                             format_text(number, sizeof(number), "%d", descriptor)};
        struct entry *entry = file ? entry_make(directory, name) : entry_find(directory, name);

        if (entry && file)
            show_descriptor(entry, descriptor, file);
        else if (entry)
            entry_set(entry, NULL);
    }
}

bool proc_create_descriptors(void)
{
    struct node *directory = special_node(S_IFDIR | 0500, "/proc/self/fd");

    if (directory)
        directory->refresh = list_descriptors;
    return directory != NULL;
}
