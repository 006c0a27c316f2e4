#include "host/export/perf_process.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/export/stand_in.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/text.h"

#define FIRST_EVENT_ID 1
#define NO_PROCESS     0 /* Linux has -1, at which llvm-profgen gives up in this kind of record */
#define LONGEST_NAME   63

/* JIT code and Python source have no mapping until a sample needs one. */
static bool is_mapped_on_demand(const struct object *object)
{
    return object->kind == OBJECT_JIT || object->kind == OBJECT_SCRIPT;
}

static bool maps_on_demand(const struct trace *trace)
{
    return trace->jit.count || trace->python.file_count;
}

/* The name is the trace's word, and need not be one that a file can have. */
static const char *stand_in_name(struct pool *pool, const struct object *object)
{
    const char *name = object->name;

    /* perf would take two symbols for one, if they had the same place in files of one name. */
    if (object->kind == OBJECT_JIT)
        return pool_printf(pool, "jitted-%u.so", object->id);
    if (object->kind != OBJECT_FILE && object->kind != OBJECT_SCRIPT)
        return object->kind == OBJECT_KERNEL ? "kernel.elf" : "vdso.so";
    return name[strspn(name, ".")] && strlen(name) <= NAME_MAX ? name : "unnamed";
}

static const char *write_stand_in(struct perf_process *process, struct object *object)
{
    struct pool *pool = &process->writer->trace->pool;
    const char *folder = pool_printf(pool, "%s/%u", process->stand_in_folder, object->id);
    const char *path = pool_printf(pool, "%s/%s", folder, stand_in_name(pool, object));

    /* A run of the same name may have returned links to this folder, and they lead anywhere. */
    mkdir(process->stand_in_folder, ACCESSPERMS);
    unlink(folder);
    mkdir(folder, ACCESSPERMS);
    unlink(path);

    FILE *file = output_open(path);
    if (!stand_in_write(fileno(file), object))
        fail_to_write(path);
    output_close(file, path);

    char *absolute = realpath(path, NULL);
    path = pool_string(pool, bytes_of_text(absolute ? absolute : path));
    free(absolute);
    return path;
}

static const char *path_of_unusable_file(struct perf_process *process, struct object *object,
                                         const char *cause)
{
    if (process->stand_in_folder)
        return write_stand_in(process, object);
    log_warning("perf will lack symbols for %s, which %s; export to a file, and they are written "
                "beside it",
                object->path, cause);
    return pool_printf(&process->writer->trace->pool, "%s (deleted)", object->path);
}

static const char *choose_path(struct perf_process *process, struct object *object)
{
    if (object->kind == OBJECT_MEMORY)
        return strcmp(object->name, "[anon]") ? object->name : "//anon";
    if (is_mapped_on_demand(object))
        return process->stand_in_folder ? write_stand_in(process, object) : object->path;
    if (object_local_path(object) && object_has_safe_names(object))
        return object_local_path(object);
    if (object_local_path(object))
        return path_of_unusable_file(process, object, "has names that could steer a terminal");
    if (object->origin != ORIGIN_TRACE && object->origin != ORIGIN_PACK)
        return object->path;
    return path_of_unusable_file(process, object, "is gone or has changed");
}

static const char *path_for_perf(struct perf_process *process, struct object *object)
{
    union map_value *slot = map_slot(&process->paths, object->id, 0);

    if (!slot->pointer) {
        struct bytes build_id = object_tables(object)->build_id;

        slot->pointer = (void *)choose_path(process, object);
        *array_push(&process->writer->files) = (struct perf_file){slot->pointer, build_id};
    }
    return slot->pointer;
}

static struct perf_origin origin_of(const struct perf_process *process,
                                    const struct process_change *change)
{
    return (struct perf_origin){change->thread, 0, perf_time(process->writer->trace, change->time),
                                FIRST_EVENT_ID};
}

static void put_ids(struct buffer *record, u32 process, u32 thread)
{
    perf_put_u32(record, process);
    perf_put_u32(record, thread);
}

/* All that follows the ids in a PERF_RECORD_MMAP2. Zeros do for a device and an inode too. */
static void put_mapping(struct buffer *record, const struct mapping *mapping, struct bytes build_id,
                        const char *path)
{
    struct {
        u32 size;
        u8 bytes[PERF_BUILD_ID_SIZE];
    } identity = {.size = (u32)MIN(build_id.size, PERF_BUILD_ID_SIZE)};

    if (identity.size)
        memcpy(identity.bytes, build_id.data, identity.size);
    perf_put_u64(record, mapping->start);
    perf_put_u64(record, mapping->size);
    perf_put_u64(record, mapping->offset);
    buffer_append(record, &identity, sizeof(identity));
    perf_put_u32(record, mapping->access); /* the same bits as PROT_READ and the rest */
    perf_put_u32(record, MAP_PRIVATE);
    perf_put_text(record, path);
}

/*
 * perf seeks a kernel only where Linux keeps its own, but opens a module at any path. So ours is
 * mapped as a module, and stays out of the list of files, where it would count as the kernel.
 */
static void write_kernel(struct perf_process *process)
{
    struct perf_writer *writer = process->writer;
    struct object *kernel = trace_kernel(writer->trace);
    const struct object_tables *tables = object_tables(kernel);
    const struct segment *text = first_code_segment(tables);

    if (!text)
        return;

    const char *path = choose_path(process, kernel);
    struct mapping mapping = {.start = text->address,
                              .size = text->memory_size,
                              .offset = text->offset,
                              .access = MAPPING_READ | MAPPING_EXECUTE};

    perf_begin_record(writer, PERF_RECORD_MMAP2,
                      PERF_RECORD_MISC_KERNEL | PERF_RECORD_MISC_MMAP_BUILD_ID);
    put_ids(&writer->record, NO_PROCESS, 0);
    put_mapping(&writer->record, &mapping, tables->build_id, path);
    perf_end_record_from(writer, &(struct perf_origin){.event_id = FIRST_EVENT_ID});
}

/* PERF_RECORD_FORK or _EXIT. In a new process, perf copies the parent's mappings. */
static void write_task(struct perf_process *process, u32 type, const struct process_change *change)
{
    struct perf_writer *writer = process->writer;
    struct perf_origin origin = origin_of(process, change);

    perf_begin_record(writer, type, 0);
    put_ids(&writer->record, change->process, change->parent);
    put_ids(&writer->record, change->thread, change->parent);
    perf_put_u64(&writer->record, origin.ns);
    perf_end_record_from(writer, &origin);
}

static void write_name(struct perf_process *process, const struct process_change *change)
{
    struct perf_writer *writer = process->writer;
    struct perf_origin origin = origin_of(process, change);
    char *name = text_cut(change->name, LONGEST_NAME);

    perf_begin_record(writer, PERF_RECORD_COMM,
                      change->kind == CHANGE_EXEC ? PERF_RECORD_MISC_COMM_EXEC : 0);
    put_ids(&writer->record, change->process, change->thread);
    perf_put_text(&writer->record, name);
    perf_end_record_from(writer, &origin);
    free(name);
}

static void note_shown(struct perf_process *process, u32 id, struct mapping mapping)
{
    mapping.space = spaces_get(&process->shown, id);
    mapping.time = 0;
    spaces_map(&process->shown, &mapping);
}

static void write_mapping(struct perf_process *process, const struct process_change *change)
{
    struct perf_writer *writer = process->writer;
    const struct mapping *mapping = change->mapping;
    struct perf_origin origin = origin_of(process, change);
    const char *path = path_for_perf(process, mapping->object);

    if (strlen(path) >= PATH_MAX)
        return;
    if (maps_on_demand(writer->trace))
        note_shown(process, change->process, *mapping);
    perf_begin_record(writer, PERF_RECORD_MMAP2,
                      PERF_RECORD_MISC_USER |
                          (mapping->access & MAPPING_EXECUTE ? 0 : PERF_RECORD_MISC_MMAP_DATA));
    put_ids(&writer->record, change->process, change->thread);
    put_mapping(&writer->record, mapping, (struct bytes){0}, path);
    perf_end_record_from(writer, &origin);
}

struct perf_process perf_process_open(struct perf_writer *writer, const char *output_path)
{
    struct perf_process process = {.writer = writer};

    if (output_is_plain_file(output_path))
        process.stand_in_folder = pool_printf(&writer->trace->pool, "%s.files", output_path);
    else if (maps_on_demand(writer->trace))
        log_warning("perf will lack the names of JIT and Python code; export to a file, and they "
                    "are written "
                    "beside it");
    process.changes = list_process_changes(writer->trace);
    write_kernel(&process);
    return process;
}

void perf_process_advance(struct perf_process *process, u64 time)
{
    for (; process->written < process->changes.count; process->written++) {
        const struct process_change *change = &process->changes.items[process->written];

        if (change->time > time)
            return;
        if (change->kind == CHANGE_START)
            write_task(process, PERF_RECORD_FORK, change);
        else if (change->kind == CHANGE_END)
            write_task(process, PERF_RECORD_EXIT, change);
        else if (change->kind == CHANGE_MAPPING)
            write_mapping(process, change);
        else
            write_name(process, change);
    }
}

static bool show_jit_code(struct perf_process *process, const struct trace_sample *sample)
{
    u32 id = trace_process_or_thread(process->writer->trace, sample->thread);
    const struct space *shown = spaces_get(&process->shown, id);
    bool has_mapped = false;

    for (size_t i = 0; i < sample->stack.depth; i++) {
        const struct place *place = sample->stack.places[i];

        if (!is_mapped_on_demand(place->object))
            continue;

        const struct mapping *now = space_find(shown, place->address, 0, NULL);
        struct mapping wanted = mapping_of_jit_object(place->object);

        if (now && now->object == place->object)
            continue;
        write_mapping(process,
                      &(struct process_change){
                          .time = sample->time, .process = id, .thread = id, .mapping = &wanted});
        has_mapped = true;
    }
    return has_mapped;
}

void perf_process_prepare(struct perf_process *process, const struct trace_sample *sample)
{
    perf_process_advance(process, sample->time);

    /* Twice, since one frame's code may lie inside another's. */
    if (maps_on_demand(process->writer->trace) && show_jit_code(process, sample))
        show_jit_code(process, sample);
}

void perf_process_close(struct perf_process *process)
{
    perf_process_advance(process, UINT64_MAX);
    free(process->changes.items);
    free(process->paths.entries);
    spaces_release(&process->shown);
}
