#include "core/run/returned_files.h"

#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/link/outbox.h"
#include "core/linux/fs/host_files.h"
#include "core/linux/fs/jit_files.h"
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

static void send_about(const struct entry *entry, struct file_message file)
{
    char path[MAX_PATH_SIZE];

    file.path = entry_path(entry, path);
    outbox_send(&file_layout, &file);
    if (outbox_is_full())
        service_send_all();
}

static enum file_kind kind_of(const struct node *node)
{
    if (S_ISREG(node->mode))
        return FILE_REGULAR;
    return S_ISDIR(node->mode) ? FILE_DIRECTORY : FILE_LINK;
}

/* A deterministic job's dates would mislead the host's make. */
static u64 time_for_host(const struct node *node)
{
    return job.deterministic ? clock_ns() + clock_wall_offset() : node->modified;
}

static void send_entry(const struct entry *entry, bool with_content)
{
    const struct node *node = entry->node;

    send_about(entry, (struct file_message){
                          .kind = kind_of(node),
                          .content = with_content ? CONTENT_FOLLOWS : CONTENT_NONE,
                          .mode = node->mode & ~(u32)S_IFMT,
                          .modified = time_for_host(node),
                          .size = with_content ? node->content.size : 0,
                          .target = bytes_of_text(node->target ? node->target : ""),
                      });
    if (with_content)
        send_content(&node->content);
}

static void send_removals(const struct node *directory)
{
    list_for_each(struct entry, entry, &directory->absences, in_directory) {
        if (entry->is_on_host)
            send_about(entry, (struct file_message){.kind = FILE_ABSENT});
    }
}

static bool must_return(const struct node *node)
{
    bool has_content =
        S_ISREG(node->mode) ? !node->from_host : S_ISDIR(node->mode) || S_ISLNK(node->mode);

    return (node->changed || node->content.written) && has_content && !node->ops;
}

static bool has_own_attributes(const struct node *node)
{
    if (S_ISDIR(node->mode))
        return node->own_access;
    return S_ISREG(node->mode) && (node->own_access || node->own_time);
}

static void send_other_changes(const struct entry *entry)
{
    const struct node *node = entry->node;

    if (entry->is_on_host && node->changed)
        send_about(entry, (struct file_message){.kind = FILE_ABSENT});
    else if (entry->is_on_host && !must_return(node) && has_own_attributes(node))
        send_entry(entry, false);
    send_removals(node);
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

    if (root && host_files_wants_all_changes())
        send_removals(root);
    for (; entry; entry = next_in_tree(entry)) {
        jit_files_send_rest(entry->node);
        if (host_files_wants_all_changes())
            send_other_changes(entry);
        if (must_return(entry->node))
            send_entry(entry, S_ISREG(entry->node->mode));
    }
}
