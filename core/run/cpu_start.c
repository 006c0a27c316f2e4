#include "core/run/cpu_start.h"

#include "arch/trampoline.h"
#include "core/base/clock.h"
#include "core/link/screen.h"
#include "core/memory/kernel_map.h"
#include "core/memory/pages.h"
#include "core/run/cpu_choice.h"
#include "drivers/acpi.h"
#include "drivers/lapic.h"
#include "lib/string.h"

#define IDLE_STACK_SIZE   (64 * KIB)
#define AFTER_INIT_NS     (10 * NS_PER_MS)
#define AFTER_STARTUP_NS  (300 * NS_PER_US)
#define START_PATIENCE_NS (5 * NS_PER_SECOND)
#define CLOCK_COMPARISONS 16

static void (*next_step)(void);
static u64 reset_at;
static u64 boot_cpu_time; /* kept fresh while it waits for another CPU */
static u64 online_at;     /* by the clock of the CPU that started last */

/* Where clocks agree, a time that another CPU has read lies in the past. */
static void compare_clock(u64 others_time)
{
    full_fence();

    u64 own_time = clock_now();
    if (others_time > own_time)
        clock_note_skew(others_time - own_time);
}

static void enter_from_trampoline(void *argument)
{
    struct cpu *cpu = argument;

    processor_init(&cpu->processor, &cpu->cpuid);
    kernel_map_load();
    lapic_init();
    for (int i = 0; i < CLOCK_COMPARISONS; i++)
        compare_clock(observe(boot_cpu_time));
    online_at = clock_now();
    publish(cpu->online, true);

    while (!observe(next_step))
        halt_until_interrupt();
    next_step();
}

static bool comes_online(const struct cpu *cpu, u64 patience)
{
    for (u64 give_up = clock_after(patience); clock_now() < give_up && !observe(cpu->online);) {
        publish(boot_cpu_time, clock_now());
        spin_hint();
    }
    return observe(cpu->online);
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

    publish(boot_cpu_time, clock_now());
    lapic_send_startup(listed->apic_id, boot->trampoline);
    if (!comes_online(cpu, AFTER_STARTUP_NS))
        lapic_send_startup(listed->apic_id, boot->trampoline);
    if (comes_online(cpu, START_PATIENCE_NS)) {
        compare_clock(online_at);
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

static const char *why_missing(const struct boot_info *boot, const struct acpi_cpu *listed)
{
    if (!boot->trampoline)
        return "the firmware left no page below 640 KiB to start it in";
    return can_start(boot, listed) ? "it does not answer" : "it needs x2APIC mode, which is off";
}

static void tell_of_missing_cpus(const struct boot_info *boot, const struct acpi_cpu *first,
                                 size_t count)
{
    if (count)
        screen_alarm("%zu of %zu CPUs did not start. The first has APIC id %u: %s. Look at the "
                     "firmware's settings.",
                     count, acpi_machine.cpu_count, first->apic_id, why_missing(boot, first));
    if (acpi_machine.surplus_cpus)
        screen_alarm("Only the first %d CPUs are used, and %zu more are not.", MAX_CPUS,
                     acpi_machine.surplus_cpus);
    if (!acpi_machine.cpu_count)
        screen_alarm(
            "The firmware lists no CPUs in ACPI, so only the first is used. Turn ACPI on.");
}

void cpus_reset(const struct boot_info *boot)
{
    for (size_t i = 0; i < acpi_machine.cpu_count; i++) {
        if (can_start(boot, &acpi_machine.cpus[i]))
            lapic_send_init(acpi_machine.cpus[i].apic_id);
    }
    reset_at = clock_now();
}

void cpus_start(const struct boot_info *boot, struct cpu *boot_cpu, void (*then)(void))
{
    const struct acpi_cpu *first_missing = NULL;
    size_t missing = 0;

    while (clock_now() - reset_at < clock_from_ns(AFTER_INIT_NS))
        spin_hint();

    for (size_t i = 0; i < acpi_machine.cpu_count; i++) {
        const struct acpi_cpu *listed = &acpi_machine.cpus[i];
        struct cpu *cpu = can_start(boot, listed) ? start_cpu(boot, listed) : NULL;

        if (listed->apic_id == lapic_id()) {
            cpu = boot_cpu;
            cpu->online = true;
        }
        if (cpu)
            enrol(cpu, listed, i);
        else if (missing++ == 0)
            first_missing = listed;
    }
    tell_of_missing_cpus(boot, first_missing, missing);
    if (!boot_cpu->online && all_cpu_count < MAX_CPUS) /* there is no MADT, or a wrong one */
        enrol(boot_cpu, &(struct acpi_cpu){.apic_id = lapic_id()}, acpi_machine.cpu_count);

    /* The firmware may be called only on the CPU that it runs on. */
    service_cpu = boot->stick.append ? boot_cpu : choose_service_cpu(all_cpus, all_cpu_count);
    publish(next_step, then);
    for (size_t i = 0; i < all_cpu_count; i++)
        cpu_alert(all_cpus[i]);
}
