#include "core/capture/python.h"

#include "core/capture/capture.h"
#include "core/link/notes.h"
#include "core/link/outbox.h"
#include "core/memory/heap.h"
#include "core/memory/pages.h"
#include "lib/python/frames.h"

#define CODE_RING_SIZE (128 * KIB)

struct interpreter {
    struct interpreter *next;
    u8 hash[HASH_SIZE];
    struct python_layout_message layout;
    bool is_announced, is_read;
};

struct coded_message {
    size_t size;
    u8 payload[];
};

/* The NMI handler cannot queue a message, so descriptions of code take a ring of their own. */
struct python_recorder {
    struct python_reader reader;
    struct python_recorder *next;
    struct cpu *cpu; /* NULL for the one that serves any */
    struct ring ring;
    u8 memory[CODE_RING_SIZE + sizeof(struct coded_message) + FRAME_MAX_PAYLOAD];
};

static struct interpreter *interpreters JOB_STATE;
static struct python_recorder *recorders JOB_STATE;
static u64 last_number JOB_STATE;

static struct interpreter *interpreter_with(struct bytes hash)
{
    struct interpreter *each = interpreters;

    while (each && !bytes_equal((struct bytes){each->hash, HASH_SIZE}, hash))
        each = each->next;
    return each;
}

bool python_describe(struct bytes hash, struct bytes layout)
{
    struct interpreter described = {.next = interpreters};

    if (!layout.size || hash.size != HASH_SIZE || interpreter_with(hash) ||
        !message_decode(&python_layout_layout,
                        &(struct frame){.type = MSG_PYTHON_LAYOUT, .payload = layout},
                        &described.layout))
        return true;

    struct interpreter *kept = heap_alloc(sizeof(*kept));

    if (!kept)
        return false;
    memcpy(described.hash, hash.data, HASH_SIZE);
    *kept = described;
    interpreters = kept;
    return true;
}

static size_t size_in_ring(const struct coded_message *coded)
{
    return align_up(sizeof(*coded) + coded->size, sizeof(*coded));
}

static u64 send_code(struct python_codes *codes, struct python_code_message *code)
{
    struct python_recorder *own = container_of(codes, struct python_recorder, reader.codes);
    size_t room;
    struct coded_message *coded = ring_reserve(&own->ring, &room);

    if (own->cpu == service_cpu && ring_used(&own->ring) > CODE_RING_SIZE / 2)
        capture_ask_hold(own->cpu);
    if (room <= sizeof(*coded))
        return 0;
    code->number = __atomic_add_fetch(&last_number, 1, __ATOMIC_RELAXED);
    coded->size = message_encode(&python_code_layout, code, coded->payload, room - sizeof(*coded));
    if (!coded->size || code->number > PYTHON_MAX_NUMBER)
        return 0;
    ring_commit(&own->ring, size_in_ring(coded));
    return code->number;
}

static bool equip(struct recorder *recorder)
{
    if (recorder->python)
        return true;

    struct python_recorder *own =
        pages_alloc(sizeof(*own), PAGES_FOR_PROGRAM, recorder->cpu ? recorder->cpu->node : 0);

    if (!own)
        return false;
    own->reader.codes.send = send_code;
    own->next = recorders;
    own->cpu = recorder->cpu;
    ring_init(&own->ring, own->memory, CODE_RING_SIZE, sizeof(own->memory) - CODE_RING_SIZE);
    publish(recorders, own);
    publish(recorder->python, own);
    return true;
}

/* A job pays for the readers' memory only once it runs Python. */
static void announce(struct interpreter *interpreter)
{
    bool is_known = python_layout_is_usable(&interpreter->layout);

    interpreter->is_announced = true;
    interpreter->is_read = is_known && capture_each_recorder(equip);
    if (is_known && !interpreter->is_read)
        run_warn("there is no memory to read Python's frames; raise --memory");
    outbox_describe(&python_layout, &(struct python_message){interpreter->layout.version,
                                                             is_known,
                                                             {interpreter->hash, HASH_SIZE}});
}

void python_find(struct space *space)
{
    if (!interpreters)
        return;
    for_each_area(area, &space->areas, 0, USER_END) {
        struct interpreter *found = area->content && area->access & MAPPING_EXECUTE
                                        ? interpreter_with(content_hash(area->content))
                                        : NULL;

        if (!found || found->layout.eval_offset - area->offset >= area->end - area->start)
            continue;
        if (!found->is_announced)
            announce(found);
        if (found->is_read) {
            publish(space->python_eval, area->start + (found->layout.eval_offset - area->offset));
            publish(space->python, &found->layout);
            return;
        }
    }
    publish(space->python, NULL);
}

size_t python_walk_thread(struct recorder *recorder, const struct thread *thread, unwind_walk *walk,
                          u64 *frames, size_t capacity)
{
    const struct python_layout_message *layout = observe(thread->space->python);

    if (unlikely(!layout || !recorder->python))
        return walk(&recorder->unwinder, frames, capacity);

    struct python_reader *reader = &recorder->python->reader;

    reader->layout = layout;
    reader->eval = thread->space->python_eval;
    reader->thread_pointer = thread->fs_base;
    reader->thread = thread->id;
    return python_walk(reader, &recorder->unwinder, walk, frames, capacity);
}

bool python_drain(void)
{
    bool had_any = false;

    for (struct python_recorder *each = observe(recorders); each; each = each->next) {
        const struct coded_message *coded = ring_peek(&each->ring);

        for (; coded && !outbox_is_full(); coded = ring_peek(&each->ring)) {
            struct frame frame = {.type = MSG_PYTHON_CODE,
                                  .payload = {coded->payload, coded->size}};
            struct python_code_message code;

            message_decode(&python_code_layout, &frame, &code);
            outbox_describe(&python_code_layout, &code);
            ring_consume(&each->ring, size_in_ring(coded));
            had_any = true;
        }
    }
    return had_any;
}

void python_release(void)
{
    while (recorders) {
        struct python_recorder *first = recorders;

        recorders = first->next;
        pages_free(first, sizeof(*first));
    }
    while (interpreters) {
        struct interpreter *first = interpreters;

        interpreters = first->next;
        heap_free(first);
    }
}
