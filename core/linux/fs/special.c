#include "core/linux/fs/special.h"

#include "core/linux/fs/proc.h"
#include "core/linux/fs/sys.h"
#include "core/linux/random.h"
#include "core/linux/syscall.h"
#include "core/linux/tty/pty.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"
#include "lib/format.h"
#include "lib/string.h"

#define MEMORY_DEVICE(minor) (1 << 8 | (minor))

bool special_name(struct node *node, const char *path)
{
    struct entry *entry = entry_make_path(bytes_of_text(path));

    if (!entry)
        return false;
    entry_set(entry, node);
    for (struct node *above = node; above->entry; above = node_parent(above))
        above->from_host = above->entry->is_on_host = false;
    return true;
}

struct node *special_node(u32 mode, const char *path_format, ...)
{
    char path[128];
    va_list values;

    va_start(values, path_format);
    format_list(path, sizeof(path), path_format, values);
    va_end(values);

    struct node *node = node_create(mode);
    return node && special_name(node, path) ? node : NULL;
}

bool special_link(const char *path, const char *target)
{
    const char *copy = heap_copy_text(bytes_of_text(target));
    struct node *node = copy ? special_node(S_IFLNK | 0777, "%s", path) : NULL;

    if (node)
        node->target = copy;
    return node != NULL;
}

void special_print(struct content *text, const char *format, ...)
{
    char line[MAX_PATH_SIZE];
    va_list values;

    va_start(values, format);
    size_t length = format_list(line, sizeof(line), format, values);
    va_end(values);
    if (text)
        content_write(text, text->size, (struct bytes){(const u8 *)line, length});
}

struct content *special_text(const char *directory, const char *name)
{
    struct node *file = special_node(S_IFREG | 0444, "%s/%s", directory, name);

    return file ? &file->content : NULL;
}

enum {
    DEVICE_NULL = 3,
    DEVICE_ZERO = 5,
    DEVICE_FULL = 7,
    DEVICE_RANDOM = 8,
    DEVICE_URANDOM = 9
};

static s64 read_device(struct file *file, u64 buffer, size_t size, u64 *position)
{
    u8 minor = (u8)file->node->device;

    (void)position;
    if (minor == DEVICE_RANDOM || minor == DEVICE_URANDOM)
        return random_fill_user(buffer, size);

    size_t done = 0;
    for (; minor != DEVICE_NULL && done < size && syscall_pause_after(done);
         done += PAUSE_INTERVAL) {
        if (!clear_user(buffer + done, MIN(size - done, PAUSE_INTERVAL)))
            return done ? (s64)done : -EFAULT;
    }
    return (s64)MIN(done, size);
}

static s64 write_device(struct file *file, u64 buffer, size_t size, u64 *position)
{
    (void)buffer, (void)position;
    return (u8)file->node->device == DEVICE_FULL ? -ENOSPC : (s64)size;
}

static const struct file_ops device_ops = {
    .read = read_device, .write = write_device, .seekable = true};
const struct file_ops zero_device_ops = {
    .read = read_device, .write = write_device, .seekable = true};

static bool create_device(const char *name, u64 minor)
{
    struct node *node = special_node(S_IFCHR | 0666, "/dev/%s", name);

    if (node) {
        node->ops = minor == DEVICE_ZERO ? &zero_device_ops : &device_ops;
        node->device = MEMORY_DEVICE(minor);
    }
    return node != NULL;
}

/* It may exist already, as the parent of a packed file. */
static void create_scratch_directory(const char *path)
{
    struct node *node = node_make_directories(bytes_of_text(path));

    if (node)
        node->mode = S_IFDIR | 01777;
}

bool special_files_create(void)
{
    create_scratch_directory("/tmp"); /* each may be a link on the host, and that will do */
    create_scratch_directory("/var/tmp");
    create_scratch_directory("/dev/shm");
    return create_device("null", DEVICE_NULL) && create_device("zero", DEVICE_ZERO) &&
           create_device("full", DEVICE_FULL) && create_device("random", DEVICE_RANDOM) &&
           create_device("urandom", DEVICE_URANDOM) && special_link("/dev/fd", "/proc/self/fd") &&
           special_link("/dev/stdin", "/proc/self/fd/0") &&
           special_link("/dev/stdout", "/proc/self/fd/1") &&
           special_link("/dev/stderr", "/proc/self/fd/2") && pty_create_devices() &&
           proc_create() && sys_create();
}
