/* The tree under /proc. A directory makes just the name that is asked for, or all for a listing. */

#include "core/linux/fs/proc.h"

#include "core/linux/fs/regular.h"
#include "core/linux/fs/special.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"
#include "lib/format.h"
#include "lib/string.h"

#define NUMBER_SIZE 16
#define ANY_NAME    ((struct bytes){0})

static void refresh_thread(struct node *directory, struct bytes wanted);

static bool find_subject(u32 id, struct proc_subject *subject)
{
    const struct task *task = task_by_id((s32)id);
    const struct process *process = task ? task->process : process_by_id((s32)id);

    if (process)
        *subject = (struct proc_subject){id, process, task ?: process_first_task(process),
                                         process_space(process), false};
    return process != NULL;
}

static s64 read_text(struct file *file, u64 buffer, size_t size, u64 *position)
{
    const struct proc_text *kind = (const struct proc_text *)file->node->argument;
    struct proc_subject subject;

    if (file->state && *position)
        return regular_read(file->state, buffer, size, position);
    if (kind->of_process && !find_subject(file->node->owner, &subject))
        return -ESRCH;
    subject.is_of_thread = node_parent(file->node)->refresh == refresh_thread;
    file->state = file->state ?: content_create(0);
    if (!file->state)
        return -ENOMEM;
    content_resize(file->state, 0);
    if (kind->of_process)
        kind->of_process(file->state, &subject);
    else
        kind->of_machine(file->state);
    return regular_read(file->state, buffer, size, position);
}

static void close_text(struct file *file)
{
    content_release(file->state);
}

/* This is how libc names another thread. */
static s64 write_name(struct file *file, u64 buffer, size_t size, u64 *position)
{
    struct task *task = task_by_id((s32)file->node->owner);
    char name[THREAD_NAME_SIZE] = "";

    (void)position;
    if (!task)
        return -ESRCH;
    if (task->process != this_process())
        return -EINVAL;
    if (!copy_from_user(name, buffer, MIN(size, sizeof(name) - 1)))
        return -EFAULT;
    thread_rename(&task->thread, name);
    return (s64)size;
}

static const struct file_ops text_ops = {.read = read_text, .close = close_text, .seekable = true};
static const struct file_ops name_ops = {
    .read = read_text, .write = write_name, .close = close_text, .seekable = true};

static bool is_wanted(struct bytes wanted, const char *name)
{
    return !wanted.size || bytes_equal(wanted, bytes_of_text(name));
}

/* The node of that name, made if need be. NULL if another is wanted, or there is no memory. */
static struct node *show(struct node *directory, struct bytes wanted, const char *name, u32 mode)
{
    struct entry *entry =
        is_wanted(wanted, name) ? entry_make(directory, bytes_of_text(name)) : NULL;

    if (!entry || entry->node)
        return entry ? entry->node : NULL;

    struct node *node = node_create(mode);
    if (node) {
        node->owner = directory->owner;
        node->user_id = directory->user_id;
        node->group_id = directory->group_id;
        entry_set(entry, node);
    }
    return node;
}

static struct node *show_link(struct node *directory, struct bytes wanted, const char *name,
                              struct bytes target)
{
    char *copy = heap_copy_text(target);
    struct node *link = copy ? show(directory, wanted, name, S_IFLNK | 0777) : NULL;

    heap_free(link ? (void *)link->target : copy);
    if (link)
        link->target = copy;
    return link;
}

static void show_texts(struct node *directory, struct bytes wanted, const struct proc_text *kinds)
{
    for (const struct proc_text *kind = kinds; kind->name; kind++) {
        bool is_name = !strcmp(kind->name, "comm");
        struct node *node = show(directory, wanted, kind->name, S_IFREG | (is_name ? 0644 : 0444));

        if (node) {
            node->ops = is_name ? &name_ops : &text_ops;
            node->argument = (u64)kind;
        }
    }
}

static struct node *show_directory(struct node *directory, struct bytes wanted, const char *name,
                                   void (*refresh)(struct node *node, struct bytes name))
{
    struct node *node = show(directory, wanted, name, S_IFDIR | 0555);

    if (node)
        node->refresh = refresh;
    return node;
}

/* -1 if it is no number. */
static int number_in(struct bytes name)
{
    s64 number = name.size ? 0 : -1;

    for (size_t i = 0; i < name.size; i++) {
        number = number * 10 + (name.data[i] - '0');
        if (name.data[i] < '0' || name.data[i] > '9' || number > INT32_MAX)
            return -1;
    }
    return (int)number;
}

static struct bytes describe(struct node *node, char text[MAX_PATH_SIZE])
{
    const char *kind = S_ISSOCK(node->mode) ? "socket" : "anon_inode";

    if (node->links)
        return node_path(node, text);
    if (S_ISREG(node->mode) || S_ISDIR(node->mode))
        format_text(text, MAX_PATH_SIZE, "%s (deleted)", (const char *)node_path(node, text).data);
    else
        format_text(text, MAX_PATH_SIZE, "%s:[%lu]", S_ISFIFO(node->mode) ? "pipe" : kind,
                    node_number(node));
    return bytes_of_text(text);
}

static void show_descriptor(struct node *directory, const struct process *process, int descriptor)
{
    const struct file *file = descriptors_find(&process->descriptors, descriptor);
    char name[NUMBER_SIZE], path[MAX_PATH_SIZE];

    format_text(name, sizeof(name), "%d", descriptor);

    struct node *link =
        file ? show_link(directory, ANY_NAME, name, describe(file->node, path)) : NULL;
    struct entry *entry = entry_find(directory, bytes_of_text(name));
    if (link) {
        link->is_descriptor = true;
        link->owner = process->id;
        link->argument = (u64)descriptor;
    } else if (entry) {
        entry_set(entry, NULL);
    }
}

static void refresh_descriptors(struct node *directory, struct bytes wanted)
{
    struct proc_subject subject;

    if (!find_subject(directory->owner, &subject))
        return;
    if (wanted.size)
        show_descriptor(directory, subject.process, number_in(wanted));
    for (int descriptor = 0; !wanted.size && descriptor < subject.process->descriptors.size;
         descriptor++)
        show_descriptor(directory, subject.process, descriptor);
}

static void refresh_thread(struct node *directory, struct bytes wanted)
{
    struct proc_subject subject;
    char path[MAX_PATH_SIZE];

    if (!find_subject(directory->owner, &subject))
        return;
    show_texts(directory, wanted, proc_process_texts);
    show_directory(directory, wanted, "fd", refresh_descriptors);
    show_link(directory, wanted, "root", bytes_of_text("/"));
    if (subject.process->directory)
        show_link(directory, wanted, "cwd", describe(subject.process->directory, path));
    if (subject.process->program)
        show_link(directory, wanted, "exe", describe(subject.process->program, path));
}

/* `kept` is where its owner finds it again, to remove it. */
static void show_owner(struct node *directory, u32 id, struct node **kept,
                       void (*refresh)(struct node *node, struct bytes name))
{
    char name[NUMBER_SIZE];

    if (*kept)
        return;
    format_text(name, sizeof(name), "%u", id);
    *kept = node_hold(show_directory(directory, ANY_NAME, name, refresh));
    if (*kept)
        (*kept)->owner = id;
}

static void refresh_threads(struct node *directory, struct bytes wanted)
{
    const struct process *process = process_by_id((s32)directory->owner);
    int id = number_in(wanted);

    if (!process)
        return;
    for_each_task(task, process) {
        if (!wanted.size || task->id == (u32)id)
            show_owner(directory, task->id, &task->proc_directory, refresh_thread);
    }
}

static void refresh_process(struct node *directory, struct bytes wanted)
{
    refresh_thread(directory, wanted);
    show_directory(directory, wanted, "task", refresh_threads);
}

/* The two links are followed before anybody else can look, so they are the caller's. */
static void refresh_top(struct node *directory, struct bytes wanted)
{
    char target[3 * NUMBER_SIZE];
    int id = number_in(wanted);

    format_text(target, sizeof(target), "%u", this_process()->id);
    show_link(directory, wanted, "self", bytes_of_text(target));
    format_text(target, sizeof(target), "%u/task/%u", this_process()->id, this_task()->id);
    show_link(directory, wanted, "thread-self", bytes_of_text(target));
    for_each_process(process) {
        if (wanted.size && (int)process->id > id) /* the older too, so that a listing is in order */
            break;
        show_owner(directory, process->id, &process->proc_directory, refresh_process);
        if (process->proc_directory) { /* ps takes the user from here */
            process->proc_directory->user_id = process->inherited.credentials.user.effective;
            process->proc_directory->group_id = process->inherited.credentials.group.effective;
        }
    }
}

static void refresh_settings(struct node *directory, struct bytes wanted)
{
    (void)wanted;
    directory->refresh = NULL;
    proc_create_settings();
}

void proc_forget(struct node **directory)
{
    if (*directory && (*directory)->entry)
        entry_set((*directory)->entry, NULL);
    node_release(*directory);
    *directory = NULL;
}

bool proc_create(void)
{
    struct node *top = special_node(S_IFDIR | 0555, "/proc");

    if (!top)
        return false;
    top->refresh = refresh_top;
    show_texts(top, ANY_NAME, proc_machine_texts);
    return show_directory(top, ANY_NAME, "sys", refresh_settings) &&
           special_link("/proc/mounts", "self/mounts");
}
