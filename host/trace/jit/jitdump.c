#include "host/trace/jit/jitdump.h"

#include <elf.h>

#include "host/trace/trace.h"
#include "lib/string.h"

#define MAGIC          0x4a695444
#define COUNTS_TICKS   1 /* a flag: times are the TSC's, not CLOCK_MONOTONIC's */
#define LARGEST_RECORD (256 * MIB)
#define SAME_FILE      "\xff"

/* V8 fills the header's padding so, and shifts its lines to where `perf inject` put the code. */
#define V8_PADDING   0xdeadbeef
#define V8_LINE_BIAS sizeof(Elf64_Ehdr)

enum record_kind {
    RECORD_LOAD,
    RECORD_MOVE,
    RECORD_LINES,
};

struct file_header {
    u32 magic, version, size, machine, padding, process;
    u64 time, flags;
};

struct record_header {
    u32 kind, size;
    u64 time;
};

/* A name and the code follow. */
struct load_record {
    struct record_header header;
    u32 process, thread;
    u64 mapped_at, start, size, index;
};

struct move_record {
    struct record_header header;
    u32 process, thread;
    u64 mapped_at, old_start, start, size, index;
};

/* It comes before its code's load. Entries follow, each with a file's name after it. */
struct lines_record {
    struct record_header header;
    u64 start, count;
};

struct line_entry {
    u64 address;
    u32 line, column;
};

/* Copies a struct from the front of `bytes`, and passes over it. False if they are too few. */
static bool take(struct bytes *bytes, void *to, size_t size)
{
    if (bytes->size < size)
        return false;
    memcpy(to, bytes->data, size);
    *bytes = (struct bytes){bytes->data + size, bytes->size - size};
    return true;
}

/* The same for a string. Its data is NULL if it has no end. */
static struct bytes take_string(struct bytes *bytes)
{
    struct bytes string = {bytes->data, strnlen((const char *)bytes->data, bytes->size)};

    if (string.size == bytes->size)
        return (struct bytes){0};
    *bytes = (struct bytes){bytes->data + string.size + 1, bytes->size - string.size - 1};
    return string;
}

/* A record's time as a TSC value; that of its write, if it is by some other clock. */
static u64 time_of(const struct jit_file *file, u64 stamp)
{
    const struct run_message *run = &file->trace->run;
    u64 now = file->dump.counts_ticks ? file->time : file->clock;
    unsigned __int128 age = now - stamp;

    if (!file->dump.counts_ticks)
        age = age * run->tsc_hz / NS_PER_SECOND;
    if (stamp > now || run->start_time > file->time || age > file->time - run->start_time)
        return file->time;
    return file->time - (u64)age;
}

static bool add(struct jit_file *file, struct jit_code code, struct bytes name, u64 stamp,
                u64 index)
{
    code.earliest = code.time = MAX(time_of(file, stamp), file->last_added + 1);
    if (!jit_file_add(file, &code, name))
        return false;
    if (code.size) {
        const jit_code_list *all = jit_dumped_in(file->trace, file->space);

        map_slot(&file->dump.by_index, index, 0)->pointer = all->items[all->count - 1];
    }
    return true;
}

static bool read_load(struct jit_file *file, struct bytes record)
{
    struct load_record load;

    if (!take(&record, &load, sizeof(load)))
        return false;

    struct bytes name = take_string(&record);
    struct jit_code code = {.start = load.start,
                            .size = load.size,
                            .lines_origin = load.start + (file->dump.is_from_v8 ? V8_LINE_BIAS : 0),
                            .is_from_v8 = file->dump.is_from_v8};

    if (!name.data || load.size > record.size)
        return false;

    /* Any padding comes before the code, which is how perf reads it. */
    code.bytes = pool_bytes(&file->trace->pool,
                            (struct bytes){record.data + record.size - load.size, load.size});
    if (file->dump.lines_address == load.start)
        code.lines = file->dump.lines;
    file->dump.lines = (struct bytes){0};
    return add(file, code, name.size ? name : bytes_of_text("[jit]"), load.header.time, load.index);
}

static bool read_move(struct jit_file *file, struct bytes record)
{
    struct move_record move;

    if (!take(&record, &move, sizeof(move)))
        return false;

    const struct jit_code *old = map_get(&file->dump.by_index, move.index, 0).pointer;
    if (!old)
        return false;

    struct jit_code code = *old;

    code.start = move.start;
    code.object = NULL;
    return add(file, code, bytes_of_text(old->name), move.header.time, move.index);
}

static bool read_lines(struct jit_file *file, struct bytes record)
{
    struct lines_record lines;

    if (!take(&record, &lines, sizeof(lines)))
        return false;
    file->dump.lines_address = lines.start;
    file->dump.lines = pool_bytes(&file->trace->pool, record);
    return true;
}

/* Other kinds close the file, or hold unwind rules. */
static bool read_record(struct jit_file *file, enum record_kind kind, struct bytes record)
{
    if (kind == RECORD_LOAD)
        return read_load(file, record);
    if (kind == RECORD_MOVE)
        return read_move(file, record);
    return kind != RECORD_LINES || read_lines(file, record);
}

static size_t lose_step(struct jit_file *file)
{
    file->dump.is_out_of_step = true;
    file->trace->jit.unread_bytes++;
    return 1;
}

/* Each of these returns how many bytes it has used: 0 if it needs more. */

static size_t step_over_header(struct jit_file *file, struct bytes bytes)
{
    struct file_header header;
    size_t size = bytes.size;

    if (!take(&bytes, &header, sizeof(header)))
        return 0;

    bool is_sound = header.magic == MAGIC && header.size >= sizeof(header) && header.size < KIB;

    if (is_sound && header.size > size)
        return 0;
    file->dump.has_header = true;
    if (!is_sound)
        return lose_step(file);
    file->dump.counts_ticks = header.flags & COUNTS_TICKS;
    file->dump.is_from_v8 = header.padding == V8_PADDING;
    return header.size;
}

static size_t step_over_record(struct jit_file *file, struct bytes bytes)
{
    struct record_header header;
    struct bytes record = bytes;

    if (!take(&bytes, &header, sizeof(header)))
        return 0;
    if (header.size < sizeof(header) || header.size > LARGEST_RECORD)
        return lose_step(file);
    if (header.size > record.size)
        return 0;
    record.size = header.size;
    if (!read_record(file, header.kind, record))
        file->trace->jit.unread_bytes += header.size;
    return header.size;
}

/* A load is the one record that can be told from noise: it gives its address twice. */
static size_t seek_record(struct jit_file *file, struct bytes bytes)
{
    struct load_record load;
    struct bytes rest = bytes;

    if (!take(&rest, &load, sizeof(load)))
        return 0;
    if (load.header.kind != RECORD_LOAD || !load.start || load.start != load.mapped_at ||
        load.size >= load.header.size ||
        load.header.size - load.size - sizeof(load) > LONGEST_JIT_NAME)
        return lose_step(file);
    file->dump.is_out_of_step = false;
    return step_over_record(file, bytes);
}

static size_t step(struct jit_file *file, struct bytes bytes)
{
    if (!file->dump.has_header)
        return step_over_header(file, bytes);
    return file->dump.is_out_of_step ? seek_record(file, bytes) : step_over_record(file, bytes);
}

size_t jitdump_read(struct jit_file *file, bool is_last)
{
    size_t size = file->unread.size, used = 0;

    while (used < size) {
        size_t more = step(file, (struct bytes){file->unread.data + used, size - used});

        if (!more && !is_last)
            break;
        used += more ?: lose_step(file);
    }
    return used;
}

void jitdump_jump(struct jit_file *file, u64 offset)
{
    file->trace->jit.unread_bytes += file->unread.size;
    file->dump.has_header = file->dump.is_out_of_step = offset != 0;
}

struct line_start {
    u64 offset, order;
    struct source_line line;
};

static int compare_line_starts(const void *first, const void *second)
{
    const struct line_start *one = first, *other = second;

    return order_of(one->offset, other->offset) ?: order_of(one->order, other->order);
}

/* V8 calls its code "NAME SCRIPT:LINE:COLUMN". "" unless the script's name has this size. */
static const char *own_script(struct pool *pool, const struct jit_code *code, size_t size)
{
    const char *column = strrchr(code->name, ':');
    const char *end = column ? memrchr(code->name, ':', (size_t)(column - code->name)) : NULL;

    if (!end || (size_t)(end - code->name) <= size || *(end - size - 1) != ' ')
        return "";
    return pool_string(pool, (struct bytes){(const u8 *)end - size, size});
}

static bool starts_with_entry(const struct jit_code *code, struct bytes bytes)
{
    struct line_entry entry;

    return take(&bytes, &entry, sizeof(entry)) && entry.address - code->lines_origin <= code->size;
}

/*
 * The V8 of Node 20 writes a script's name after freeing it. The size is right, but the first bytes
 * are malloc's, NULs among them. So a name ends where the next entry begins, or the padding.
 */
static const char *take_v8_script(struct pool *pool, const struct jit_code *code,
                                  struct bytes *entries)
{
    const char *name = (const char *)entries->data;
    size_t size = 0;

    do {
        struct bytes part = take_string(entries);

        if (!part.data)
            return NULL;
        if (part.size)
            size = (size_t)((const char *)part.data - name) + part.size;
    } while (entries->size && !starts_with_entry(code, *entries));
    return strlen(name) == size ? name : own_script(pool, code, size);
}

void jitdump_read_lines(struct pool *pool, const struct jit_code *code, struct source_table *table)
{
    ARRAY(struct line_start) starts = {0};
    struct bytes entries = code->lines;
    struct line_entry entry;
    const char *file = "";

    for (u64 order = 0; take(&entries, &entry, sizeof(entry)); order++) {
        const char *name = code->is_from_v8 ? take_v8_script(pool, code, &entries)
                                            : (const char *)take_string(&entries).data;
        u64 offset = entry.address - code->lines_origin;

        if (!name)
            break;
        if (strcmp(name, SAME_FILE) != 0)
            file = name;
        if (offset < code->size)
            *array_push(&starts) = (struct line_start){offset, order, {"", file, entry.line}};
    }
    array_sort(&starts, compare_line_starts);
    for (size_t i = 0; i < starts.count; i++) {
        const struct line_start *start = &starts.items[i];
        u64 end = i + 1 < starts.count ? start[1].offset : code->size;

        if (end > start->offset)
            source_add(table, code->start + start->offset, end - start->offset, &start->line, 1);
    }
    free(starts.items);
}
