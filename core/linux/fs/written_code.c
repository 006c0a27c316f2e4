/* Has the host describe code that the job itself wrote. */

#include "core/base/job.h"
#include "core/base/outcome.h"
#include "core/link/outbox.h"
#include "core/linux/fs/host_files.h"
#include "core/linux/fs/host_request.h"
#include "core/linux/output.h"
#include "core/memory/heap.h"
#include "lib/string.h"

#define ELF_MAGIC "\177ELF"

/* Of a file that was rewritten while it was mapped: the NMI handler may still read it. */
struct old_table {
    struct old_table *next;
    u8 *memory;
    u64 size;
};

static struct old_table *old_tables JOB_STATE;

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
    if (is_written_code(content) || host_request.about == node)
        host_request_await_turn();
    if (run_has_ended() || !is_written_code(content) || !forget_code_facts(content))
        return;

    /* Any write from here on, even while we wait, voids the answer. */
    content->written = false;
    node->changed = true;
    host_request_open(
        &(struct file_request_message){WANT_CODE_FACTS, node_path(node, path), content->size},
        node);
    send_code(content, content->size);
    host_request_await_reply();
}

void host_files_release_old_tables(void)
{
    while (old_tables) {
        struct old_table *old = old_tables;

        old_tables = old->next;
        pages_free(old->memory, old->size);
        heap_free(old);
    }
}
