#include "host/trace/counts/kept.h"

#include <intel-pt.h>
#include <sys/stat.h>

#include "host/trace/embedded.h"
#include "host/trace/pt/index.h"
#include "host/util/append.h"
#include "host/util/cache.h"
#include "host/util/clock.h"
#include "host/util/log.h"

#define CACHE_KIND  "counts"
#define MOST_CACHED 16

/* A smaller trace decodes at once, and would only push something dearer out of the cache. */
#define FEWEST_FRAMES_CACHED 64

const struct path_counts *trace_counts(struct trace *trace)
{
    struct bytes content;

    if (!trace->counts && embedded_content(trace->objects, COUNTS_IDENTITY, &content))
        trace->counts = path_counts_decode(trace, content);
    if (!trace->counts) {
        log_warning("the counts in %s are cut short or damaged; record the program again",
                    trace->path);
        trace->counts = xcalloc(1, sizeof(*trace->counts));
        trace->counts->breaks.gaps = 1;
    }
    return trace->counts;
}

/* A lost frame may have held all of a thread's last slice, which leaves no gap. */
bool trace_counts_are_exact(struct trace *trace)
{
    return !pt_break_count(&trace_counts(trace)->breaks) && trace_is_complete(trace);
}

/* Another build may decode or count in another way. */
static bool describe_decoder(struct buffer *key)
{
    struct pt_version libipt = pt_library_version();
    struct stat command;

    if (stat("/proc/self/exe", &command))
        return false;

    const u64 numbers[] = {(u64)command.st_size, command.st_ino, ns_of_timespec(command.st_mtim),
                           libipt.major,         libipt.minor,   libipt.patch};
    buffer_append(key, numbers, sizeof(numbers));
    return true;
}

/* Code from a file outside the trace can change. */
static bool is_fixed(struct object *object)
{
    object_tables(object);
    return object->origin == ORIGIN_TRACE || object->origin == ORIGIN_NONE;
}

static bool carries_its_code(struct trace *trace)
{
    for (size_t i = 0; i < trace->spaces.mappings.count; i++) {
        const struct mapping *mapping = trace->spaces.mappings.items[i];

        if (mapping->access & MAPPING_EXECUTE && !is_fixed(mapping->object))
            return false;
    }
    return !(trace->pt_setup.control & RTIT_CTL_OS) || is_fixed(trace_kernel(trace));
}

/* It covers all that the counts depend on, so no entry is ever stale. */
static bool make_key(struct trace *trace, const struct counts_shape *shape,
                     struct content_hash *hash)
{
    const u64 numbers[] = {shape->by_address, shape->has_blocks,      shape->has_ticks,
                           shape->from,       shape->until,           shape->duration,
                           shape->slots,      trace->chosen_snapshot, pt_joins_midway(trace)};
    struct buffer key = {0};
    bool is_made = trace->frames_of_type[pt_data_layout.type] >= FEWEST_FRAMES_CACHED &&
                   describe_decoder(&key) && carries_its_code(trace);

    /* The first pass has hashed every byte of the file. */
    buffer_append(&key, trace->blocks.items, trace->blocks.count * sizeof(*trace->blocks.items));
    buffer_append(&key, numbers, sizeof(numbers));
    *hash = content_hash(bytes_of_buffer(&key));
    free(key.data);
    return is_made;
}

static struct path_counts *read_cached(struct trace *trace, struct content_hash key)
{
    struct bytes entry;

    if (!cache_read(CACHE_KIND, key, &entry))
        return NULL;

    struct path_counts *counts = path_counts_decode(trace, entry);
    cache_release(entry);
    return counts;
}

static void write_cached(const struct trace *trace, struct content_hash key)
{
    struct buffer entry = {0};

    path_counts_encode(trace->counts, &entry);
    cache_make_room(CACHE_KIND, MOST_CACHED);
    cache_write(CACHE_KIND, key, bytes_of_buffer(&entry));
    free(entry.data);
}

const struct path_counts *trace_counts_in_shape(struct trace *trace,
                                                const struct counts_shape *shape)
{
    struct content_hash key;

    if (trace_has_counts(trace))
        return trace_counts(trace);

    bool has_key = make_key(trace, shape, &key);

    path_counts_free(trace->counts);
    trace->counts = has_key ? read_cached(trace, key) : NULL;
    if (!trace->counts) {
        trace->counts = path_count(trace, shape);
        if (has_key)
            write_cached(trace, key);
    }
    return trace->counts;
}
