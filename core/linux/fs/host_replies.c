/* Takes in what the host says of its files, in a job or in answer to a request. */

#include "core/base/job.h"
#include "core/capture/python.h"
#include "core/linux/fs/host_files.h"
#include "core/linux/fs/host_request.h"
#include "core/memory/heap.h"
#include "core/sched/scheduler.h"
#include "lib/string.h"

/* The file whose data is arriving. Without a node, the data is passed over. */
static struct {
    struct node *node;
    u64 size, received;
    bool is_ahead;
} arriving JOB_STATE;

static bool wants_all_changes JOB_STATE;

static void expect_nothing(void)
{
    node_release(arriving.node);
    arriving.node = NULL;
}

static const struct failure *run_out_of_memory(void)
{
    expect_nothing();
    return refuse("the program's files do not fit in the machine's memory; raise --memory");
}

static void finish_if_whole(void)
{
    struct content *content = &arriving.node->content;

    if (arriving.received < arriving.size + content->unwind_size)
        return;
    if (content->unwind_memory)
        content->unwind_table =
            unwind_table_open((struct bytes){content->unwind_memory, content->unwind_size});
    arriving.node->from_host &= arriving.is_ahead;
    expect_nothing();
}

static const struct failure *expect_content(struct node *node, const struct file_message *file)
{
    struct content *content = &node->content;

    content->has_hash = file->hash.size == HASH_SIZE;
    if (content->has_hash)
        memcpy(content->hash, file->hash.data, HASH_SIZE);
    arriving.node = node_hold(node);
    arriving.size = file->size;
    arriving.received = 0;
    arriving.is_ahead = file->content == CONTENT_AHEAD;
    pages_free(content->unwind_memory, content->unwind_size); /* of a try that broke off */
    content->unwind_memory = pages_alloc(file->unwind_size, PAGES_FOR_PROGRAM, 0);
    content->unwind_size = file->unwind_size;
    if (file->size > pages_free_bytes() || (file->unwind_size && !content->unwind_memory) ||
        !python_describe(file->hash, file->python))
        return run_out_of_memory();
    finish_if_whole();
    return NULL;
}

static const struct failure *accept_data(struct bytes data)
{
    size_t for_content = MIN(data.size, arriving.size - MIN(arriving.received, arriving.size));
    size_t for_table = data.size - for_content;

    if (!arriving.node)
        return NULL;
    if (data.size > arriving.size + arriving.node->content.unwind_size - arriving.received)
        return refuse("the host sent more of a file than it announced");
    if (!content_write(&arriving.node->content, arriving.received,
                       (struct bytes){data.data, for_content}))
        return run_out_of_memory();
    arriving.received += data.size;
    if (for_table)
        memcpy(arriving.node->content.unwind_memory +
                   (arriving.received - for_table - arriving.size),
               data.data + for_content, for_table);
    finish_if_whole();
    return NULL;
}

static u32 type_of(u64 kind)
{
    if (kind == FILE_REGULAR)
        return S_IFREG;
    return kind == FILE_DIRECTORY ? S_IFDIR : S_IFLNK;
}

static struct node *create_node(struct entry *entry, const struct file_message *file)
{
    struct node *node = node_create(type_of(file->kind));

    if (!node)
        return NULL;
    if (file->kind == FILE_LINK)
        node->target = heap_copy_text(file->target);
    if (file->kind == FILE_LINK && !node->target) {
        node_release(node_hold(node));
        return NULL;
    }
    entry->is_on_host = true;
    node->from_host = file->kind == FILE_REGULAR || (file->kind == FILE_DIRECTORY && job.has_host);
    entry_set(entry, node);
    return node;
}

static void describe_node(struct node *node, const struct file_message *file)
{
    if (!node->own_time)
        node->modified = file->modified;
    if (node->own_access)
        return;
    node->mode = type_of(file->kind) | (file->mode & PERMISSION_BITS);
    node->user_id = (u32)file->user_id;
    node->group_id = (u32)file->group_id;
}

static const struct failure *accept_file(const struct file_message *file)
{
    bool exists = file->kind >= FILE_REGULAR && file->kind <= FILE_LINK;
    struct entry *entry = entry_make_path(file->path);
    struct node *node = entry ? entry->node : NULL;

    if (file->path.size == 1)
        node = node_root();
    expect_nothing();
    if (!exists && node && node == host_request.about)
        host_request.error = file->size ? -ENOMEM : -EACCES;
    if (entry && !node && !entry->is_on_host) { /* a name that the program removed stays removed */
        entry->refused = file->kind == FILE_REFUSED;
        node = exists ? create_node(entry, file) : NULL;
        if (exists && !node)
            return run_out_of_memory();
    } else if (!entry && !heap_has_plenty()) {
        return run_out_of_memory();
    }
    if (!exists || !node || (node->mode & S_IFMT) != type_of(file->kind))
        return NULL;

    if (!node->changed && !node->ops)
        describe_node(node, file);
    if (entry && host_request.about == entry->directory)
        entry_move_to_end(entry); /* so that a listing has the host's order */
    if (file->kind != FILE_REGULAR || !node->from_host || node_came_ahead(node))
        return NULL;
    node->content.size = MIN(file->size, MAX_CONTENT_SIZE);
    if (file->content != CONTENT_FOLLOWS && file->content != CONTENT_AHEAD)
        return NULL;
    return expect_content(node, file);
}

static const struct failure *accept_code_facts(const struct file_message *file)
{
    expect_nothing();
    if (!host_request.about || host_request.about->content.unwind_memory || file->size)
        return refuse("the host described code that it was not asked about");
    return expect_content(host_request.about, file);
}

bool host_files_knows(const struct frame *frame)
{
    return frame->type == MSG_FILE || frame->type == MSG_FILE_DATA ||
           frame->type == MSG_FILE_REQUEST || frame->type == MSG_FILE_REPLY_END;
}

const struct failure *host_files_accept(const struct frame *frame)
{
    struct file_message file;
    struct file_data_message piece;
    struct file_request_message wish;

    if (message_decode(&file_layout, frame, &file) && file.content == CONTENT_WRITTEN)
        return accept_code_facts(&file);
    if (file.path.size)
        return accept_file(&file);
    if (message_decode(&file_request_layout, frame, &wish) && wish.want == WANT_ALL_CHANGES) {
        wants_all_changes = true;
        return NULL;
    }
    if (message_decode(&file_data_layout, frame, &piece) && !piece.coding)
        return accept_data(piece.data);
    if (frame->type != MSG_FILE_REPLY_END)
        return refuse(
            "a file of the job is malformed; write the image again with the same baretrace");
    publish(host_request.prompt_until, 0);
    sched_wake_all(&host_request.asker);
    return NULL;
}

bool host_files_wants_all_changes(void)
{
    return wants_all_changes;
}

void host_files_release(void)
{
    expect_nothing();
}
