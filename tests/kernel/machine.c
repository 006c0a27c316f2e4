#include "tests/kernel/machine.h"

#include <asm/prctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/panic.h"
#include "core/memory/heap.h"
#include "core/sched/job_clock.h"
#include "drivers/acpi.h"

struct acpi_machine acpi_machine = {
    .node_count = 2,
    .memory_count = 2,
    .memory = {{.end = NODE_SIZE}, {.start = NODE_SIZE, .end = 2 * NODE_SIZE, .node = 1}},
};
u64 interrupt_asked_for;

void panic(const char *format, ...)
{
    print_error("panic: %s\n", format);
    __builtin_trap();
}

u64 job_clock_read_instructions(void)
{
    panic("no job here is deterministic");
}

void job_clock_interrupt_at(u64 time)
{
    interrupt_asked_for = time;
}

int machine_start(void **state)
{
    static struct cpu cpu = {.processor.self = &cpu.processor};
    static struct boot_info boot = {
        .range_count = 2,
        .ranges = {{0, HOLE_START, BOOT_MEMORY_FREE}, {HOLE_END, 2 * NODE_SIZE, BOOT_MEMORY_FREE}},
    };

    if (mmap(direct_map(0), 2 * NODE_SIZE, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
        return -1;
    pages_init(&boot);
    return (int)syscall(SYS_arch_prctl, ARCH_SET_GS, &cpu.processor);
}

int machine_end_job(void **state)
{
    heap_trim();
    return pages_end_job() ? -1 : 0;
}
