#include "core/linux/fs/host_files.h"

#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/base/outcome.h"
#include "core/link/notes.h"
#include "core/link/outbox.h"
#include "core/linux/output.h"
#include "core/memory/heap.h"
#include "core/sched/scheduler.h"
#include "lib/string.h"

#define MOST_REFUSALS_NAMED 8
#define SMALL_FILE_SIZE     (64 * KIB)
#define PROMPT_REPLY_NS     (2 * NS_PER_MS)
#define ELF_MAGIC           "\177ELF"

/* The file whose data is arriving. Without a node, the data is passed over. */
static struct {
    struct node *node;
    u64 size, received;
    bool is_ahead;
} arriving JOB_STATE;

static struct {
    bool open;
    struct node *about;
    s64 error;
    u64 prompt_until;
    struct list asker, next_askers;
} request JOB_STATE;

/* Of a file that was rewritten while it was mapped: the NMI handler may still read it. */
struct old_table {
    struct old_table *next;
    u8 *memory;
    u64 size;
};

static struct old_table *old_tables JOB_STATE;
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
    if (file->size > pages_free_bytes() || (file->unwind_size && !content->unwind_memory))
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
    return kind == FILE_REGULAR ? S_IFREG : kind == FILE_DIRECTORY ? S_IFDIR : S_IFLNK;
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

/* Such a file counts as the host's until it is opened, so that the host learns what was read. */
static bool came_ahead(const struct node *node)
{
    return node->from_host && node->content.has_hash;
}

static const struct failure *accept_file(const struct file_message *file)
{
    bool exists = file->kind >= FILE_REGULAR && file->kind <= FILE_LINK;
    struct entry *entry = entry_make_path(file->path);
    struct node *node = entry ? entry->node : NULL;

    if (file->path.size == 1)
        node = node_root();
    expect_nothing();
    if (!exists && node && node == request.about)
        request.error = file->size ? -ENOMEM : -EACCES;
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
    if (entry && request.about == entry->directory)
        entry_move_to_end(entry); /* so that a listing has the host's order */
    if (file->kind != FILE_REGULAR || !node->from_host || came_ahead(node))
        return NULL;
    node->content.size = MIN(file->size, MAX_CONTENT_SIZE);
    if (file->content != CONTENT_FOLLOWS && file->content != CONTENT_AHEAD)
        return NULL;
    return expect_content(node, file);
}

static const struct failure *accept_code_facts(const struct file_message *file)
{
    expect_nothing();
    if (!request.about || request.about->content.unwind_memory || file->size)
        return refuse("the host described code that it was not asked about");
    return expect_content(request.about, file);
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
    publish(request.prompt_until, 0);
    sched_wake_all(&request.asker);
    return NULL;
}

bool host_files_reply_is_near(void)
{
    u64 until = observe(request.prompt_until);

    return until && clock_now() < until;
}

bool host_files_wants_all_changes(void)
{
    return wants_all_changes;
}

static void await_turn(void)
{
    while (request.open && !run_has_ended())
        sched_wait(&request.next_askers, TIME_NEVER, false);
}

static void open_request(const struct file_request_message *message, struct node *about)
{
    request.open = true;
    request.about = about;
    request.error = 0;
    outbox_send(&file_request_layout, message);
}

/* An error if the host refused what the request is about. */
static s64 await_reply(void)
{
    publish(request.prompt_until, clock_after(PROMPT_REPLY_NS));
    service_wake();
    if (!run_has_ended())
        sched_wait(&request.asker, TIME_NEVER, false);

    request.open = false;
    request.about = NULL;
    sched_wake_all(&request.next_askers);
    return request.error;
}

static s64 ask(enum file_want want, const struct entry *entry, struct node *about, u64 size)
{
    char path[MAX_PATH_SIZE];

    if (run_has_ended())
        return -EIO;
    open_request(&(struct file_request_message){want, entry_path(entry, path), size}, about);
    return await_reply();
}

struct entry *host_files_find(struct node *directory, struct bytes name, bool will_read)
{
    struct entry *entry = entry_find(directory, name);

    /* An entry with nothing to say may be one that another thread is asking about. */
    if (!directory->from_host || (entry && (entry->node || !request.open)))
        return entry;
    await_turn();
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
        await_turn();
    if (came_ahead(node))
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

static bool is_written_code(const struct content *content)
{
    char magic[sizeof(ELF_MAGIC) - 1];

    return content->written && content->size <= MAX_WRITTEN_CODE_SIZE &&
           content_read(content, 0, magic, sizeof(magic)) &&
           !memcmp(magic, ELF_MAGIC, sizeof(magic));
}

/* False if there is no memory. */
static bool forget_code_facts(struct content *content)
{
    if (content->unwind_memory && content->area_count) {
        struct old_table *old = heap_alloc(sizeof(*old));

        if (!old)
            return false;
        *old = (struct old_table){old_tables, content->unwind_memory, content->unwind_size};
        old_tables = old;
    } else {
        pages_free(content->unwind_memory, content->unwind_size);
    }
    content->unwind_memory = NULL;
    content->unwind_size = 0;
    content->unwind_table = NULL;
    content->has_hash = false;
    return true;
}

/* It never waits after the last piece, which the host answers. */
static void send_code(const struct content *content, u64 size)
{
    static u8 piece[FRAME_MAX_PAYLOAD];

    for (u64 offset = 0; offset < size && !run_has_ended(); offset += outbox_data_size()) {
        struct bytes data = {piece, MIN(size - offset, outbox_data_size())};

        output_wait_for_room();
        content_read(content, offset, piece, data.size);
        outbox_send(&file_data_layout, &(struct file_data_message){.data = data});
    }
}

void host_files_introduce_code(struct node *node)
{
    struct content *content = &node->content;
    char path[MAX_PATH_SIZE];

    if (!job.has_host || !job.follows_processes)
        return;
    if (is_written_code(content) || request.about == node)
        await_turn();
    if (run_has_ended() || !is_written_code(content) || !forget_code_facts(content))
        return;

    /* Any write from here on, even while we wait, voids the answer. */
    content->written = false;
    node->changed = true;
    open_request(
        &(struct file_request_message){WANT_CODE_FACTS, node_path(node, path), content->size},
        node);
    send_code(content, content->size);
    await_reply();
}

void host_files_disown(struct node *node)
{
    if (node->from_host)
        await_turn();
    node->from_host = false;
}

void host_files_release(void)
{
    expect_nothing();
    while (old_tables) {
        struct old_table *old = old_tables;

        old_tables = old->next;
        pages_free(old->memory, old->size);
        heap_free(old);
    }
}
