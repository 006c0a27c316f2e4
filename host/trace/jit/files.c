#include "host/trace/jit/files.h"

#include "host/trace/jit/jitdump.h"
#include "host/trace/jit/perf_map.h"
#include "host/trace/trace.h"
#include "lib/string.h"

bool jit_file_add(struct jit_file *file, struct jit_code *code, struct bytes name)
{
    if (!name.size || code->start >= KERNEL_HALF_START ||
        code->size > KERNEL_HALF_START - code->start)
        return false;
    name.size = MIN(name.size, LONGEST_JIT_NAME);
    code->name = pool_text(&file->trace->pool, name);

    /* Times alone then keep the order of the file. */
    file->last_added = code->time = MAX(code->time, file->last_added + 1);
    if (code->size)
        jit_names_add(file->trace, file->space, file->format, code);
    return true;
}

/* A forked child may write through its parent's descriptor, and a tool may write for another. */
static const struct space *space_described(struct trace *trace,
                                           const struct jit_data_message *message)
{
    const struct trace_process *process = trace_process(trace, message->process);
    const struct space *named = process ? process->last_space : NULL;
    const struct space *writers =
        message->writer ? spaces_get(&trace->spaces, message->writer - 1) : NULL;

    return named && (!writers || named->root != writers->root) ? named : writers;
}

/* With `is_last`, nothing will continue what is there. */
static void read_on(struct jit_file *file, bool is_last)
{
    struct buffer *unread = &file->unread;

    if (!unread->size)
        return;

    size_t used = (file->format == JIT_DUMP ? jitdump_read : perf_map_read)(file, is_last);

    unread->size -= used;
    if (used)
        memmove(unread->data, unread->data + used, unread->size);
    file->held = unread->size;
}

/* The program has begun the file again or moved about in it, or the link has lost a piece. */
static void jump(struct jit_file *file, u64 offset)
{
    read_on(file, offset == 0);
    if (file->format == JIT_DUMP)
        jitdump_jump(file, offset);
    else
        perf_map_jump(file, offset);
    file->unread.size = file->held = 0;
}

bool jit_files_take(struct trace *trace, const struct jit_data_message *message)
{
    if (message->format != JIT_PERF_MAP && message->format != JIT_DUMP)
        return message->format != JIT_NONE; /* a later kernel may know more */

    const struct space *space = space_described(trace, message);
    if (!space)
        return true;

    struct jit_file *file =
        map_block(&trace->jit_files, message->file, message->format, sizeof(*file));

    file->trace = trace;
    file->format = (enum jit_format)message->format;
    if (message->offset != file->end)
        jump(file, message->offset);
    file->space = space;
    file->time = message->time;
    file->clock = message->clock;
    file->end = message->offset + message->data.size;
    buffer_append(&file->unread, message->data.data, message->data.size);
    if (!message->left)
        read_on(file, false);
    return true;
}

void jit_files_finish(struct trace *trace)
{
    for (size_t i = 0; i < trace->jit_files.capacity; i++) {
        struct jit_file *file = trace->jit_files.entries[i].value.pointer;

        if (file)
            read_on(file, true);
    }
}

void jit_files_release(struct map *files)
{
    for (size_t i = 0; i < files->capacity; i++) {
        struct jit_file *file = files->entries[i].value.pointer;

        if (file) {
            free(file->unread.data);
            free(file->dump.by_index.entries);
            free(file);
        }
    }
    free(files->entries);
}
