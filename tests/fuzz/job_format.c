/*
 * The kernel's own code for taking a job, on the host's allocator: options, strings, files, their
 * compression, the cache and each facility's messages. The input is a series of frames, each a type
 * and a payload. Whatever a job has made must be freed when it is forgotten.
 */
#include <asm/prctl.h>

#include "core/capture/capture.h"
#include "core/linux/fs/host_files.h"
#include "core/memory/heap.h"
#include "core/run/intake.h"
#include "lib/link/file_cache.h"
#include "lib/wire/cursor.h"
#include "tests/fuzz/fuzz.h"

#define MEMORY_SIZE MIB

extern u8 __start_job_state[], __stop_job_state[];

static struct cpu cpu;
struct cpu *service_cpu = &cpu, *program_cpus[MAX_CPUS];
size_t program_cpu_count;

static struct {
    struct intake intake;
    size_t block_count;
    u64 used; /* it never goes down, so that long inputs run out */
} machine JOB_STATE;

void *heap_alloc(size_t size)
{
    if (size > MEMORY_SIZE - machine.used)
        return NULL;
    machine.used += size;
    machine.block_count++;
    return __builtin_calloc(1, size);
}

void heap_free(void *object)
{
    machine.block_count -= object != NULL;
    __builtin_free(object);
}

void *heap_grow(void *object, size_t old_size, size_t new_size)
{
    void *larger = heap_alloc(new_size);

    if (larger && object) {
        memcpy(larger, object, old_size);
        heap_free(object);
    }
    return larger;
}

char *heap_copy_text(struct bytes text)
{
    char *copy = heap_alloc(text.size + 1);

    return copy && text.size ? memcpy(copy, text.data, text.size) : copy;
}

void *pages_alloc(u64 size, enum page_use use, unsigned node)
{
    return size ? heap_alloc(size) : NULL;
}

/* clang-format off */
bool heap_has_plenty(void) { return machine.used < MEMORY_SIZE / 2; }
void pages_free(void *memory, u64 size) { heap_free(memory); }
void pages_release(u64 first, u64 size) { heap_free(direct_map(first)); }
u64 pages_free_bytes(void) { return MEMORY_SIZE - machine.used; }

/* The rest of the kernel, which a job that is only arriving has no need of. */
const struct failure *failure_of(enum exit_cause cause, const char *format, ...) { return &cpu.failure; }
void cpus_call_in_turn(void (*function)(struct cpu *cpu)) {}
void cpu_remove_nmi_sources(struct cpu *cpu) {}
void sample_stream_release(void) {}
void run_warn(const char *format, ...) {}
u64 clock_from_ns(u64 ns) { return ns; }
s64 clock_read(int clock) { return 0; }
void sched_wake_all(struct list *waiters) {}
/* clang-format on */

/* A file's pages come from the node of the CPU that asks, which it finds through GS. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    long result = __NR_arch_prctl;

    cpu.processor.self = &cpu.processor;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(ARCH_SET_GS), "S"(&cpu.processor)
                     : "rcx", "r11", "memory");
    return (int)result;
}

static void end_job(void)
{
    host_files_release();
    nodes_release();
    capture_release();
    intake_free(&machine.intake);
    if (machine.block_count)
        __builtin_trap();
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
