/* /proc/self/task: a directory for each thread, through which libc names another thread. */
#include "core/linux/fs/special.h"
#include "core/sched/thread.h"
#include "core/space/user_copy.h"
#include "lib/format.h"

static s64 read_name(struct file *file, u64 buffer, size_t size, u64 *position)
{
    const struct thread *thread = thread_by_id(file->node->argument);
    char line[THREAD_NAME_SIZE + 1];

    if (!thread)
        return -ESRCH;

    size_t length = format_text(line, sizeof(line), "%s\n", thread->name);
    size_t start = MIN(*position, length);
    size = MIN(size, length - start);
    if (!copy_to_user(buffer, line + start, size))
        return -EFAULT;
    *position += size;
    return (s64)size;
}

static s64 write_name(struct file *file, u64 buffer, size_t size, u64 *position)
{
    struct thread *thread = thread_by_id(file->node->argument);
    char name[THREAD_NAME_SIZE] = "";

    (void)position;
    if (!thread)
        return -ESRCH;
    if (!copy_from_user(name, buffer, MIN(size, sizeof(name) - 1)))
        return -EFAULT;
    thread_rename(thread, name);
    return (s64)size;
}

static const struct file_ops name_ops = {.read = read_name, .write = write_name, .seekable = true};

static bool show_thread(const struct thread *thread)
{
    struct node *name = special_node(S_IFREG | 0644, "/proc/self/task/%u/comm", thread->id);

    if (name) {
        name->ops = &name_ops;
        name->argument = node_parent(name)->argument = thread->id;
    }
    return name != NULL;
}

/* Both lists are oldest first, so one walk finds the threads that have gone and the new ones. */
static void list_threads(struct node *directory)
{
    const struct thread *thread = list_first(&all_threads, struct thread, in_all_threads);

    list_for_each(struct entry, entry, &directory->entries, in_directory) {
        if (thread && entry->node->argument == thread->id)
            thread = list_next(thread, struct thread, in_all_threads);
        else
            entry_set(entry, NULL);
    }
    while (thread && show_thread(thread))
        thread = list_next(thread, struct thread, in_all_threads);
}

bool proc_create_threads(void)
{
    struct node *directory = special_node(S_IFDIR | 0555, "/proc/self/task");

    if (directory)
        directory->refresh = list_threads;
    return directory != NULL;
}
