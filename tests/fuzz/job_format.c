/*
 * The kernel's own code for taking a job, on the host's allocator: options, strings, files, their
 * compression and the cache. The input is a series of frames, each a type and a payload.
 */
#include "core/memory/pages.h"

/* A section with such a name gets symbols for its two ends. */
#undef JOB_STATE
#define JOB_STATE __attribute__((section("job_state")))
extern u8 __start_job_state[], __stop_job_state[];

/* NOLINTBEGIN(bugprone-suspicious-include): they must see the section above */
#include "core/base/job.c"
#include "core/linux/fs/host_files.c"
#include "core/linux/fs/node.c"
#include "core/linux/strings.c"
#include "core/memory/heap_copy.c"
#include "core/run/intake.c"
/* NOLINTEND(bugprone-suspicious-include) */

#include "lib/link/file_cache.h"
#include "lib/wire/cursor.h"
#include "tests/fuzz/fuzz.h"

#define MEMORY_SIZE MIB
#define MAX_BLOCKS  1024

static struct {
    void *blocks[MAX_BLOCKS];
    size_t block_count;
    u64 used;
    struct intake intake;
} machine JOB_STATE;

void *heap_alloc(size_t size)
{
    if (size > MEMORY_SIZE - machine.used || machine.block_count == MAX_BLOCKS)
        return NULL;
    machine.used += size;
    return machine.blocks[machine.block_count++] = __builtin_calloc(1, size);
}

void heap_free(void *object)
{
    for (size_t i = 0; i < machine.block_count; i++)
        if (machine.blocks[i] == object)
            machine.blocks[i] = NULL;
    __builtin_free(object);
}

bool heap_has_plenty(void)
{
    return machine.used < MEMORY_SIZE / 2;
}

void *pages_alloc(u64 size, enum page_use use, unsigned node)
{
    return heap_alloc(size);
}

bool content_write(struct content *content, u64 offset, struct bytes data)
{
    if (data.size && offset + data.size > content->size)
        __builtin_trap();
    return heap_copy_text(data);
}

u64 pages_free_bytes(void)
{
    return MEMORY_SIZE - machine.used;
}

const struct failure *failure_of(enum exit_cause cause, const char *format, ...)
{
    static struct failure failure;

    return &failure;
}

const struct failure *capture_configure(const struct frame *frame)
{
    return NULL;
}

/* The rest of the kernel, which a job that is only arriving has no need of. */
/* clang-format off */
void content_hold(struct content *content) {}
void content_release(struct content *content) {}
s64 clock_read(int clock) { return 0; }
void sched_wake_all(struct list *waiters) {}
enum wake_reason sched_wait(struct list *waiters, u64 deadline, bool interruptible) { return 0; }
void outbox_send(const struct message_layout *layout, const void *message) {}
void service_wake(void) {}
/* clang-format on */

static void end_job(void)
{
    for (size_t i = 0; i < machine.block_count; i++)
        __builtin_free(machine.blocks[i]);
    memset(__start_job_state, 0, (size_t)(__stop_job_state - __start_job_state));
}

static void offer(const struct frame *frame)
{
    if (frame->type == MSG_JOB)
        end_job();
    intake_accept(&machine.intake, frame);
    if (machine.intake.is_whole)
        end_job();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    static u8 store[4 * KIB];
    struct file_cache *cache = __builtin_calloc(1, sizeof(*cache));
    struct reader input = reader_over((struct bytes){data, size});

    cache->store = store;
    cache->store_size = sizeof(store);
    while (!input.failed) {
        struct frame frame = {.type = get_byte(&input)};

        frame.payload = get_bytes(&input);
        frame.payload.size = MIN(frame.payload.size, FRAME_MAX_PAYLOAD);
        if (frame.type == MSG_HELD_REQUEST)
            file_cache_begin_job(cache);
        else if (file_cache_filter(cache, &frame))
            offer(&frame);
        while (file_cache_next(cache, &frame))
            offer(&frame);
    }
    end_job();
    __builtin_free(cache);
    return 0;
}
