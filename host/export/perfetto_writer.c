#include "host/export/perfetto_writer.h"

#include <stdlib.h>

#include "host/export/protobuf.h"
#include "host/util/log.h"
#include "host/util/text.h"

#define SEQUENCE_ID 1

/* Perfetto 47 loses count below its 255th row, and the slices above it then never end. */
#define MOST_ROWS 250
#define CUT_NAME  "[deeper calls are left out]"

/* In the key of a track, where a thread's id would be. */
#define OF_PROCESS BIT(32)

/* Field numbers, from Perfetto's protos/perfetto/trace/. */
enum {
    TRACE_PACKET = 1
};

enum {
    PACKET_PROCESS_TREE = 2,
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60,
    PACKET_PERF_SAMPLE = 66,
};

enum {
    STATE_CLEARED = 1,
    NEEDS_STATE = 2
};
enum {
    TRACK_ID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5
};
enum {
    OWNER_PID = 1,
    OWNER_TID = 2,
    THREAD_NAME = 5,
    PROCESS_NAME = 6
};
enum {
    TREE_PROCESS = 1,
    TREE_PID = 1,
    TREE_PARENT = 2,
    TREE_COMMAND = 3,
};
enum {
    EVENT_TYPE = 9,
    EVENT_NAME = 10,
    EVENT_TRACK = 11,
    EVENT_ARROW_STARTS = 47,
    EVENT_ARROW_ENDS = 48,
};
enum {
    SLICE_BEGIN = 1,
    SLICE_END = 2,
    INSTANT = 3
};
enum {
    SAMPLE_CPU = 1,
    SAMPLE_PID = 2,
    SAMPLE_TID = 3,
    SAMPLE_STACK = 4,
    SAMPLE_MODE = 5
};
enum {
    MODE_KERNEL = 1,
    MODE_USER = 2
};

enum {
    INTERNED_EVENT_NAME = 2,
    INTERNED_FUNCTION_NAME = 5,
    INTERNED_FRAME = 6,
    INTERNED_STACK = 7,
    INTERNED_MAPPING_PATH = 17,
    INTERNED_MAPPING = 19,
};

enum {
    ITEM_ID = 1,
    ITEM_TEXT = 2,
    FRAME_NAME = 2,
    FRAME_MAPPING = 3,
    FRAME_ADDRESS = 4
};
enum {
    STACK_FRAME = 2,
    MAPPING_PATH = 7
};

static size_t begin_packet(struct perfetto *perfetto, unsigned flags)
{
    size_t begun = proto_begin(&perfetto->packet, TRACE_PACKET);

    proto_number(&perfetto->packet, PACKET_SEQUENCE, SEQUENCE_ID);
    proto_number(&perfetto->packet, PACKET_FLAGS, flags);
    return begun;
}

/* What was interned for a packet travels in it. */
static void end_packet(struct perfetto *perfetto, size_t begun)
{
    if (perfetto->interned.size)
        proto_bytes(&perfetto->packet, PACKET_INTERNED, bytes_of_buffer(&perfetto->interned));
    proto_end(&perfetto->packet, begun);
    fwrite(perfetto->packet.data, 1, perfetto->packet.size, perfetto->out);
    perfetto->packet.size = perfetto->interned.size = 0;
}

/* A track's descriptor has no place for the parent. */
static void write_parent(struct perfetto *perfetto, const struct trace_process *process,
                         const char *command)
{
    struct buffer *message = &perfetto->packet;
    size_t packet = begin_packet(perfetto, 0), tree = proto_begin(message, PACKET_PROCESS_TREE);
    size_t entry = proto_begin(message, TREE_PROCESS);

    proto_number(message, TREE_PID, process->id);
    proto_number(message, TREE_PARENT, process->parent);
    proto_text(message, TREE_COMMAND, command);
    proto_end(message, entry);
    proto_end(message, tree);
    end_packet(perfetto, packet);
}

u64 perfetto_process_track(struct perfetto *perfetto, u32 id)
{
    union map_value *slot = map_slot(&perfetto->tracks, OF_PROCESS | id, 0);

    if (slot->number)
        return slot->number;
    slot->number = perfetto->tracks.count;

    struct trace_process *process = trace_process(perfetto->trace, id);
    const char *command = process ? process_command(perfetto->trace, process, UINT64_MAX)
                                  : trace_thread_name(perfetto->trace, id, UINT64_MAX);
    struct buffer *message = &perfetto->packet;
    size_t packet = begin_packet(perfetto, slot->number == 1 ? STATE_CLEARED : 0);
    size_t track = proto_begin(message, PACKET_TRACK);

    proto_number(message, TRACK_ID, slot->number);

    size_t owner = proto_begin(message, TRACK_PROCESS);
    proto_number(message, OWNER_PID, id);
    proto_text(message, PROCESS_NAME, command);
    proto_end(message, owner);
    proto_end(message, track);
    end_packet(perfetto, packet);
    if (process && process->parent)
        write_parent(perfetto, process, command);
    return slot->number;
}

struct perfetto perfetto_open(FILE *out, struct trace *trace)
{
    struct perfetto perfetto = {.out = out, .trace = trace, .stacks = tree_new()};

    perfetto_process_track(&perfetto, trace_first_process(trace)->id);
    return perfetto;
}

void perfetto_close(struct perfetto *perfetto)
{
    if (perfetto->slices_cut)
        log_warning("the timeline ends below %d rows, since Perfetto cannot take much more; %s "
                    "deeper call%s left out",
                    MOST_ROWS, grouped(perfetto->slices_cut).text,
                    perfetto->slices_cut == 1 ? " is" : "s are");
    free(perfetto->open_slices.items);
    free(perfetto->packet.data);
    free(perfetto->interned.data);
    free(perfetto->tracks.entries);
    free(perfetto->names.entries);
    free(perfetto->mappings.entries);
    free(perfetto->frames.entries);
    tree_release(&perfetto->stacks);
}

static void put_thread(struct perfetto *perfetto, u32 thread)
{
    struct buffer *message = &perfetto->packet;
    size_t begun = proto_begin(message, TRACK_THREAD);

    proto_number(message, OWNER_PID, trace_process_or_thread(perfetto->trace, thread));
    proto_number(message, OWNER_TID, thread);
    proto_text(message, THREAD_NAME, trace_thread_name(perfetto->trace, thread, UINT64_MAX));
    proto_end(message, begun);
}

u64 perfetto_track(struct perfetto *perfetto, u32 thread, const char *name)
{
    u64 id = map_get(&perfetto->tracks, thread, (uintptr_t)name).number;

    if (id)
        return id;

    u64 parent =
        name ? perfetto_track(perfetto, thread, NULL)
             : perfetto_process_track(perfetto, trace_process_or_thread(perfetto->trace, thread));
    struct buffer *message = &perfetto->packet;
    size_t packet = begin_packet(perfetto, 0), track = proto_begin(message, PACKET_TRACK);

    id = perfetto->tracks.count + 1;
    map_slot(&perfetto->tracks, thread, (uintptr_t)name)->number = id;
    proto_number(message, TRACK_ID, id);
    if (name) {
        proto_number(message, TRACK_PARENT, parent);
        proto_text(message, TRACK_NAME, name);
    } else {
        put_thread(perfetto, thread);
    }
    proto_end(message, track);
    end_packet(perfetto, packet);
    return id;
}

static u64 intern_text(struct perfetto *perfetto, unsigned table, const char *text)
{
    union map_value *slot = map_slot(&perfetto->names, (uintptr_t)text, table);

    if (!slot->number) {
        size_t begun = proto_begin(&perfetto->interned, table);

        slot->number = perfetto->names.count;
        proto_number(&perfetto->interned, ITEM_ID, slot->number);
        proto_text(&perfetto->interned, ITEM_TEXT, text);
        proto_end(&perfetto->interned, begun);
    }
    return slot->number;
}

/* `arrow` is the field that makes it an end of the latest arrow, or 0. */
static void put_event(struct perfetto *perfetto, unsigned type, u64 track, u64 ns, const char *name,
                      unsigned arrow)
{
    struct buffer *message = &perfetto->packet;
    size_t packet = begin_packet(perfetto, NEEDS_STATE);

    proto_number(message, PACKET_TIME, ns);

    size_t event = proto_begin(message, PACKET_TRACK_EVENT);
    proto_number(message, EVENT_TYPE, type);
    proto_number(message, EVENT_TRACK, track);
    if (name)
        proto_number(message, EVENT_NAME, intern_text(perfetto, INTERNED_EVENT_NAME, name));
    if (arrow)
        proto_fixed64(message, arrow, perfetto->arrow_count);
    proto_end(message, event);
    end_packet(perfetto, packet);
}

static size_t *open_slices_on(struct perfetto *perfetto, u64 track)
{
    while (perfetto->open_slices.count <= track)
        (void)array_push(&perfetto->open_slices);
    return &perfetto->open_slices.items[track];
}

void perfetto_begin_slice(struct perfetto *perfetto, u64 track, u64 ns, const char *name)
{
    size_t row = (*open_slices_on(perfetto, track))++;

    perfetto->slices_cut += row >= MOST_ROWS;
    if (row <= MOST_ROWS)
        put_event(perfetto, SLICE_BEGIN, track, ns, row < MOST_ROWS ? name : CUT_NAME, 0);
}

void perfetto_end_slice(struct perfetto *perfetto, u64 track, u64 ns)
{
    size_t row = --*open_slices_on(perfetto, track);

    if (row <= MOST_ROWS)
        put_event(perfetto, SLICE_END, track, ns, NULL, 0);
}

void perfetto_instant(struct perfetto *perfetto, u64 track, u64 ns, const char *name)
{
    put_event(perfetto, INSTANT, track, ns, name, 0);
}

void perfetto_arrow(struct perfetto *perfetto, struct perfetto_mark from, struct perfetto_mark to)
{
    perfetto->arrow_count++;
    put_event(perfetto, INSTANT, from.track, from.ns, from.name, EVENT_ARROW_STARTS);
    put_event(perfetto, INSTANT, to.track, to.ns, to.name, EVENT_ARROW_ENDS);
}

void perfetto_packet(struct perfetto *perfetto, unsigned field, struct bytes content)
{
    size_t packet = begin_packet(perfetto, 0);

    proto_bytes(&perfetto->packet, field, content);
    end_packet(perfetto, packet);
}

static u64 intern_mapping(struct perfetto *perfetto, const struct object *object)
{
    u64 id = object->id + 1;

    if (!map_slot(&perfetto->mappings, id, 0)->number++) {
        u64 path = intern_text(perfetto, INTERNED_MAPPING_PATH, object->name);
        size_t begun = proto_begin(&perfetto->interned, INTERNED_MAPPING);

        proto_number(&perfetto->interned, ITEM_ID, id);
        proto_number(&perfetto->interned, MAPPING_PATH, path);
        proto_end(&perfetto->interned, begun);
    }
    return id;
}

static u32 intern_frame(struct perfetto *perfetto, const struct function *function)
{
    u32 id = function->id + 1;

    if (!map_slot(&perfetto->frames, id, 0)->number++) {
        u64 name = intern_text(perfetto, INTERNED_FUNCTION_NAME, function->name);
        u64 mapping = intern_mapping(perfetto, function->object);
        size_t begun = proto_begin(&perfetto->interned, INTERNED_FRAME);

        proto_number(&perfetto->interned, ITEM_ID, id);
        proto_number(&perfetto->interned, FRAME_NAME, name);
        proto_number(&perfetto->interned, FRAME_MAPPING, mapping);
        proto_number(&perfetto->interned, FRAME_ADDRESS,
                     id); /* frames at one address would merge */
        proto_end(&perfetto->interned, begun);
    }
    return id;
}

static u32 intern_stack(struct perfetto *perfetto, const struct function *const *functions,
                        size_t depth)
{
    u32 id = ROOT_NODE;

    for (size_t i = 0; i < depth; i++)
        id = tree_child(&perfetto->stacks, id, intern_frame(perfetto, functions[i]));
    if (!perfetto->stacks.nodes.items[id].self.count++) {
        size_t begun = proto_begin(&perfetto->interned, INTERNED_STACK);

        proto_number(&perfetto->interned, ITEM_ID, id);
        for (size_t i = 0; i < depth; i++)
            proto_number(&perfetto->interned, STACK_FRAME, intern_frame(perfetto, functions[i]));
        proto_end(&perfetto->interned, begun);
    }
    return id;
}

void perfetto_sample(struct perfetto *perfetto, const struct trace_sample *sample,
                     const struct function *const *functions, size_t depth)
{
    struct buffer *message = &perfetto->packet;
    size_t packet = begin_packet(perfetto, NEEDS_STATE);

    proto_number(message, PACKET_TIME, trace_ns(perfetto->trace, sample->time));

    size_t begun = proto_begin(message, PACKET_PERF_SAMPLE);
    proto_number(message, SAMPLE_CPU, sample->cpu);
    proto_number(message, SAMPLE_PID, trace_process_or_thread(perfetto->trace, sample->thread));
    proto_number(message, SAMPLE_TID, sample->thread);
    proto_number(message, SAMPLE_STACK, intern_stack(perfetto, functions, depth));
    proto_number(message, SAMPLE_MODE, sample->stack.kernel_depth ? MODE_KERNEL : MODE_USER);
    proto_end(message, begun);
    end_packet(perfetto, packet);
}
