#include "core/run/returned_files.h"

#include "core/link/outbox.h"
#include "core/linux/fs/node.h"
#include "core/run/service.h"
#include "lib/string.h"

static void send_content(const struct content *content)
{
    static u8 piece[FRAME_MAX_PAYLOAD];

    for (u64 offset = 0; offset < content->size;) {
        size_t size = MIN(content->size - offset, outbox_data_size());
        u64 hole = content_hole_at(content, offset + size);

        content_read(content, offset, piece, size);
        outbox_send(&file_data_layout,
                    &(struct file_data_message){.data = {piece, size}, .hole = hole});
        offset += size + hole;
        if (outbox_is_full())
            service_send_all();
    }
}

static void send_entry(const struct entry *entry)
{
    const struct node *node = entry->node;
    bool is_regular = S_ISREG(node->mode);
    char path[MAX_PATH_SIZE];
    struct file_message file = {
        .kind = is_regular            ? FILE_REGULAR
                : S_ISDIR(node->mode) ? FILE_DIRECTORY
                                      : FILE_LINK,
        .content = is_regular ? CONTENT_FOLLOWS : CONTENT_NONE,
        .mode = node->mode & ~(u32)S_IFMT,
        .modified = node->modified,
        .size = is_regular ? node->content.size : 0,
        .path = entry_path(entry, path),
        .target = bytes_of_text(node->target ? node->target : ""),
    };

    outbox_send(&file_layout, &file);
    if (is_regular)
        send_content(&node->content);
    if (outbox_is_full())
        service_send_all();
}

static bool must_return(const struct node *node)
{
    bool has_content =
        S_ISREG(node->mode) ? !node->from_host : S_ISDIR(node->mode) || S_ISLNK(node->mode);

    return (node->changed || node->content.written) && has_content && !node->ops;
}

/* Parents before their children, and without recursion: the program decides how deep it goes. */
static const struct entry *next_in_tree(const struct entry *entry)
{
    if (entry->node->entries.first)
        return list_first(&entry->node->entries, struct entry, in_directory);
    while (entry && !entry->in_directory.next)
        entry = entry->directory->entry;
    return entry ? list_next(entry, struct entry, in_directory) : NULL;
}

void returned_files_send(void)
{
    struct node *root = node_root();
    const struct entry *entry =
        root ? list_first(&root->entries, struct entry, in_directory) : NULL;

    for (; entry; entry = next_in_tree(entry)) {
        if (must_return(entry->node))
            send_entry(entry);
    }
}
