#include "core/linux/fs/host_files.h"

#include "core/base/job.h"
#include "core/base/job_state.h"
#include "core/base/outcome.h"
#include "core/link/notes.h"
#include "core/link/outbox.h"
#include "core/linux/fs/host_request.h"

#define MOST_REFUSALS_NAMED 8
#define SMALL_FILE_SIZE     (64 * KIB)

static s64 ask(enum file_want want, const struct entry *entry, struct node *about, u64 size)
{
    char path[MAX_PATH_SIZE];

    if (run_has_ended())
        return -EIO;
    host_request_open(&(struct file_request_message){want, entry_path(entry, path), size}, about);
    return host_request_await_reply();
}

struct entry *host_files_find(struct node *directory, struct bytes name, bool will_read)
{
    struct entry *entry = entry_find(directory, name);

    /* An entry with nothing to say may be one that another thread is asking about. */
    if (!directory->from_host || (entry && (entry->node || !host_request.open)))
        return entry;
    host_request_await_turn();
    if (entry_find(directory, name) || !directory->from_host)
        return entry_find(directory, name);
    entry = entry_make(directory, name);
    if (entry)
        ask(WANT_STATUS, entry, NULL, will_read ? SMALL_FILE_SIZE : 0);
    return entry_find(directory, name);
}

/* With no host, nobody else can name the file. */
static s64 refuse_unpacked(const struct node *node)
{
    static unsigned named JOB_STATE;
    char buffer[MAX_PATH_SIZE];

    if (named++ < MOST_REFUSALS_NAMED) {
        struct bytes path = entry_path(node->entry, buffer);

        run_warn(
            "the program was refused %.*s, which the image lists and does not hold; add --file",
            (int)path.size, (const char *)path.data);
    }
    return -EACCES;
}

static __attribute__((noinline)) void note_use(struct node *node)
{
    char path[MAX_PATH_SIZE];

    node->from_host = false;
    outbox_send(
        &file_request_layout,
        &(struct file_request_message){WANT_USE_NOTED, node_path(node, path), node->content.size});
}

s64 host_files_load(struct node *node)
{
    if (node->from_host)
        host_request_await_turn();
    if (node_came_ahead(node))
        note_use(node);
    if (!node->from_host)
        return 0;
    if (!node->links) /* the host knows it only by its name */
        return -ENOENT;
    if (!job.has_host)
        return refuse_unpacked(node);

    bool is_directory = S_ISDIR(node->mode);
    s64 error = ask(is_directory ? WANT_LISTING : WANT_CONTENT, node->entry, node, 0);
    if (error)
        return error;
    if (is_directory)
        node->from_host = false;
    if (!node->from_host)
        return 0;
    return node->links ? -EIO : -ENOENT;
}

void host_files_disown(struct node *node)
{
    if (node->from_host)
        host_request_await_turn();
    node->from_host = false;
}
