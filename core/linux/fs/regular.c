#include "core/linux/fs/regular.h"

#include "core/linux/fs/descriptors.h"
#include "core/linux/fs/host_files.h"
#include "core/linux/fs/jit_files.h"
#include "core/linux/limits.h"
#include "core/linux/syscall.h"
#include "core/memory/pages.h"
#include "core/space/space.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

#define ALL_SEALS  (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | WRITE_SEALS)
#define TYPE_SHIFT 12 /* from a mode to a directory entry's type */

struct directory_record {
    u64 id, next_cookie;
    u16 size;
    u8 type;
    char name[MAX_NAME_LENGTH + 1 + 5];
};

s64 regular_read(const struct content *content, u64 buffer, size_t size, u64 *position)
{
    size_t done = 0;

    while (done < size && syscall_pause_after(done)) {
        struct bytes piece = content_piece(content, *position);

        if (!piece.size)
            break;
        piece.size = MIN(piece.size, size - done);
        if (!copy_to_user(buffer + done, piece.data, piece.size))
            return done ? (s64)done : -EFAULT;
        done += piece.size;
        *position += piece.size;
    }
    return (s64)done;
}

static s64 read_regular(struct file *file, u64 buffer, size_t size, u64 *position)
{
    return regular_read(&file->node->content, buffer, size, position);
}

s64 regular_room(const struct node *node, u64 offset, u64 size)
{
    if (size && (node->seals & WRITE_SEALS ||
                 (node->seals & F_SEAL_GROW && offset + size > node->content.size)))
        return -EPERM;
    return limits_file_room(offset, size);
}

static s64 write_regular(struct file *file, u64 buffer, size_t size, u64 *position)
{
    struct content *content = &file->node->content;
    s64 room = regular_room(file->node, file->flags & O_APPEND ? content->size : *position, size);
    size_t done = 0;

    if (room < 0)
        return room;
    size = (size_t)room;
    while (done < size && syscall_pause_after(done)) {
        if (file->flags & O_APPEND)
            *position = content->size;

        size_t part = MIN(size - done, PAGE_SIZE - *position % PAGE_SIZE);
        u64 page = content_make_page(content, *position);

        if (!page ||
            !copy_from_user(direct_map(page + *position % PAGE_SIZE), buffer + done, part)) {
            if (done)
                break;
            if (page)
                return -EFAULT;
            return *position >= MAX_CONTENT_SIZE ? -EFBIG : -ENOSPC;
        }
        done += part;
        *position += part;
        content->size = MAX(content->size, *position);
        content->written = true;
    }
    if (done) {
        node_touch(file->node);
        jit_files_note_write(file->node, *position - done, done);
    }
    return (s64)done;
}

static size_t bytes_left(const struct file *file)
{
    return file->node->content.size - MIN(file->position, file->node->content.size);
}

const struct file_ops regular_file_ops = {
    .read = read_regular,
    .write = write_regular,
    .bytes_ready = bytes_left,
    .seekable = true,
};

s64 regular_resize(struct node *node, u64 size)
{
    if (size > MAX_CONTENT_SIZE)
        return size > INT64_MAX ? -EINVAL : -EFBIG;
    if ((size < node->content.size && node->seals & F_SEAL_SHRINK) ||
        (size > node->content.size && node->seals & F_SEAL_GROW))
        return -EPERM;
    if (size > node->content.size && limits_file_room(size - 1, 1) < 0)
        return -EFBIG;

    s64 error = size ? host_files_load(node) : 0;
    if (error)
        return error;
    host_files_disown(node);
    node->content.written = true;
    if (size < node->content.size)
        spaces_cut_off(&node->content, size);
    content_resize(&node->content, size);
    node_touch(node);
    return 0;
}

s64 regular_seals(const struct file *file)
{
    if (file->ops != &regular_file_ops)
        return -EINVAL;
    return file->node->takes_seals ? file->node->seals : F_SEAL_SEAL;
}

static bool is_mapped_for_writing(const struct content *content)
{
    for_each_process(process) {
        for_each_area(area, &process_space(process)->areas, 0, USER_END) {
            if (area->content == content && area->shared && !area->read_only)
                return true;
        }
    }
    return false;
}

s64 regular_add_seals(const struct file *file, u32 seals)
{
    s64 old = regular_seals(file);

    if (old < 0 || seals & ~(u32)ALL_SEALS)
        return -EINVAL;
    if (old & F_SEAL_SEAL || !file_is_writable(file))
        return -EPERM;
    if (seals & F_SEAL_WRITE && is_mapped_for_writing(&file->node->content))
        return -EBUSY;
    file->node->seals |= (u8)seals;
    return 0;
}

static s64 read_directory(struct file *file, u64 buffer, size_t size, u64 *position)
{
    (void)file, (void)buffer, (void)size, (void)position;
    return -EISDIR;
}

const struct file_ops directory_ops = {.read = read_directory, .seekable = true};

struct listing {
    struct file *file;
    u64 buffer;
    size_t size, used;
    s64 error;
};

static bool list_name(struct listing *listing, const char *name, struct node *node, u64 cookie)
{
    if (cookie < listing->file->position)
        return true;

    size_t size = align_up(offsetof(struct directory_record, name) + strlen(name) + 1, 8);
    struct directory_record record = {node_number(node), cookie + 1, (u16)size,
                                      (u8)(node->mode >> TYPE_SHIFT), ""};

    memcpy(record.name, name, strlen(name));
    if (size > listing->size - listing->used)
        listing->error = -EINVAL;
    else if (!copy_to_user(listing->buffer + listing->used, &record, size))
        listing->error = -EFAULT;
    if (listing->error)
        return false;
    listing->used += size;
    listing->file->position = cookie + 1;
    return true;
}

/* Names made from now on are left out, or a program that renames what it lists would never end. */
static void begin_listing(struct file *file)
{
    struct node *directory = file->node;

    if (directory->refresh)
        directory->refresh(directory, (struct bytes){0});

    const struct entry *last =
        list_owner(directory->entries.last, offsetof(struct entry, in_directory));
    file->listing_end = 1 + (last ? last->cookie : 0);
}

static s64 list_directory(struct listing *listing)
{
    struct node *directory = listing->file->node;
    s64 error = S_ISDIR(directory->mode) ? host_files_load(directory) : -ENOTDIR;

    if (error)
        return error;
    if (!listing->file->position || !listing->file->listing_end)
        begin_listing(listing->file);
    if (list_name(listing, ".", directory, 0) &&
        list_name(listing, "..", node_parent(directory), 1)) {
        list_for_each(struct entry, entry, &directory->entries, in_directory) {
            if (entry->cookie >= listing->file->listing_end ||
                !list_name(listing, entry->name, entry->node, entry->cookie))
                break;
        }
    }
    return listing->used ? (s64)listing->used : listing->error;
}

SYSCALL(getdents64, int descriptor, u64 buffer, u32 size)
{
    struct file *file = file_hold(descriptor_file(descriptor));
    s64 result = file ? list_directory(&(struct listing){file, buffer, size, 0, 0}) : -EBADF;

    file_release(file);
    return result;
}
