#include "core/run/cpu_start.h"

#include "arch/trampoline.h"
#include "core/base/clock.h"
#include "core/memory/kernel_map.h"
#include "core/memory/pages.h"
#include "drivers/acpi.h"
#include "drivers/lapic.h"
#include "lib/string.h"

#define IDLE_STACK_SIZE   (64 * KIB)
#define AFTER_INIT_NS     (10 * NS_PER_MS)
#define AFTER_STARTUP_NS  (300 * NS_PER_US)
#define START_PATIENCE_NS (5 * NS_PER_SECOND)
#define XAPIC_ID_LIMIT    0xff

static void (*next_step)(void);
static u64 online_at; /* by the clock of the CPU that started last */
static u64 clock_skew;

static void enter_from_trampoline(void *argument)
{
    struct cpu *cpu = argument;

    processor_init(&cpu->processor, &cpu->cpuid);
    kernel_map_load();
    lapic_init();
    online_at = clock_now();
    publish(cpu->online, true);

    while (!observe(next_step))
        halt_until_interrupt();
    next_step();
}

static bool comes_online(const struct cpu *cpu, u64 patience)
{
    for (u64 give_up = clock_after(patience); clock_now() < give_up && !observe(cpu->online);)
        spin_hint();
    return observe(cpu->online);
}

/* A CPU whose clock agrees with ours came online after it was called, and before we saw it. */
static void compare_clocks(u64 called_at)
{
    full_fence();

    u64 seen_at = clock_now();
    if (online_at < called_at)
        clock_skew = MAX(clock_skew, called_at - online_at);
    else if (online_at > seen_at)
        clock_skew = MAX(clock_skew, online_at - seen_at);
}

u64 cpus_clock_skew(void)
{
    return clock_skew;
}

static struct cpu *start_cpu(const struct boot_info *boot, const struct acpi_cpu *listed)
{
    size_t code_size = (u64)trampoline_arguments - (u64)trampoline_start;
    u8 *page = direct_map(boot->trampoline);
    u8 *stack = pages_alloc(IDLE_STACK_SIZE + sizeof(struct cpu), PAGES_LASTING, listed->node);

    if (!stack)
        return NULL;

    struct cpu *cpu = (struct cpu *)(stack + IDLE_STACK_SIZE);
    memcpy(page, trampoline_start, code_size);
    *(struct trampoline_arguments *)(page + code_size) = (struct trampoline_arguments){
        .page_root = (u32)boot->page_root,
        .cr4 = (u32)(read_cr4() & (CR4_PAE | CR4_FIVE_LEVELS)),
        .stack_top = cpu,
        .start = enter_from_trampoline,
        .argument = cpu,
    };

    u64 called_at = clock_now();
    lapic_send_startup(listed->apic_id, boot->trampoline);
    if (!comes_online(cpu, AFTER_STARTUP_NS))
        lapic_send_startup(listed->apic_id, boot->trampoline);
    if (comes_online(cpu, START_PATIENCE_NS)) {
        compare_clocks(called_at);
        return cpu;
    }
    lapic_send_init(listed->apic_id); /* or it might wake later, on the next CPU's stack */
    return NULL;
}

static bool can_start(const struct boot_info *boot, const struct acpi_cpu *listed)
{
    return boot->trampoline && listed->apic_id != lapic_id() &&
           (lapic_is_x2apic() || listed->apic_id < XAPIC_ID_LIMIT);
}

static void enrol(struct cpu *cpu, const struct acpi_cpu *listed, size_t place)
{
    cpu->apic_id = listed->apic_id;
    cpu->node = listed->node;
    cpu->place = (u16)place;
    all_cpus[all_cpu_count++] = cpu;
}

void cpus_start(const struct boot_info *boot, struct cpu *boot_cpu, void (*then)(void))
{
    for (size_t i = 0; i < acpi_machine.cpu_count; i++) {
        if (can_start(boot, &acpi_machine.cpus[i]))
            lapic_send_init(acpi_machine.cpus[i].apic_id);
    }
    clock_spin(AFTER_INIT_NS);

    for (size_t i = 0; i < acpi_machine.cpu_count; i++) {
        const struct acpi_cpu *listed = &acpi_machine.cpus[i];
        struct cpu *cpu = can_start(boot, listed) ? start_cpu(boot, listed) : NULL;

        if (listed->apic_id == lapic_id()) {
            cpu = boot_cpu;
            cpu->online = true;
        }
        if (cpu)
            enrol(cpu, listed, i);
    }
    if (!boot_cpu->online && all_cpu_count < MAX_CPUS) /* there is no MADT, or a wrong one */
        enrol(boot_cpu, &(struct acpi_cpu){.apic_id = lapic_id()}, acpi_machine.cpu_count);

    service_cpu = all_cpus[all_cpu_count - 1];
    publish(next_step, then);
    for (size_t i = 0; i < all_cpu_count; i++)
        cpu_alert(all_cpus[i]);
}
