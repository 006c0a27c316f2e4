/* Start-up, in the order in which the parts need each other. */

#include "core/base/clock.h"
#include "core/link/line_stick.h"
#include "core/link/link.h"
#include "core/link/screen.h"
#include "core/linux/syscall.h"
#include "core/memory/kernel_map.h"
#include "core/memory/pages.h"
#include "core/run/cpu_choice.h"
#include "core/run/cpu_start.h"
#include "core/run/inventory.h"
#include "core/run/run.h"
#include "core/run/traps.h"
#include "core/sched/scheduler.h"
#include "core/space/space.h"
#include "drivers/hpet.h"
#include "drivers/ioapic.h"
#include "drivers/lapic.h"
#include "drivers/power.h"

/* Called from arch/start.asm. */
_Noreturn void kernel_main(struct boot_info *boot);

static struct cpu boot_cpu;
static struct bytes baked_job;

static const u8 *map_acpi(u64 address, size_t size)
{
    return kernel_map_physical(address, size, CACHE_NORMAL);
}

static void init_interrupt_controllers(const struct boot_info *boot)
{
    bool firmware_stays = boot->stick.append; /* and knows only the APIC mode that it chose */

    ioapic_silence_legacy_controllers();
    for (size_t i = 0; i < acpi_machine.ioapic_count; i++) {
        const struct acpi_ioapic *ioapic = &acpi_machine.ioapics[i];
        void *registers = kernel_map_physical(ioapic->address, IOAPIC_REGISTERS_SIZE, CACHE_NONE);

        if (registers)
            ioapic_add(registers, ioapic->first_gsi);
    }
    lapic_choose_mode(kernel_map_physical(lapic_address(), PAGE_SIZE, CACHE_NONE),
                      !firmware_stays && should_enter_x2apic(&boot_cpu.cpuid));
    if (firmware_stays)
        stick_line_adopt(boot);
    lapic_init();
}

static void init_hpet(void)
{
    void *registers = kernel_map_physical(acpi_machine.hpet, HPET_REGISTERS_SIZE, CACHE_NONE);

    if (registers)
        hpet_init(registers);
}

static void tell_of_doubts(void)
{
    for (size_t i = 0; i < acpi_machine.suspect_count; i++)
        screen_alarm("The ACPI table %s has a wrong checksum, and is used all the same. Newer "
                     "firmware may mend it.",
                     acpi_machine.suspects[i]);

    /* A hypervisor hides the bit so that a guest can move, however steady the TSC is. */
    if (!cpu_features.invariant_tsc && !cpuid_identity(&boot_cpu.cpuid).in_hypervisor)
        screen_alarm("This processor's TSC is not invariant, so times may be wrong. Turn off "
                     "frequency scaling and C1E in the firmware.");
}

static _Noreturn void take_up_role(void)
{
    if (this_cpu() == service_cpu)
        run_jobs(baked_job);
    sched_idle_loop();
}

void kernel_main(struct boot_info *boot)
{
    /* First of all: the firmware's tables lie in memory that is about to be reused. */
    traps_init();
    processor_init(&boot_cpu.processor, &boot_cpu.cpuid);

    kernel_map_adopt(boot);
    acpi_init(boot->acpi_root, map_acpi);
    baked_job = (struct bytes){direct_map(boot->job), boot->job_size};
    link_read_setup(baked_job, boot);
    pages_init(boot);
    kernel_map_init(boot);
    spaces_init();
    screen_init(&boot->screen);
    tell_of_doubts();
    power_set_firmware_call(boot->power_off, boot->page_root);

    init_interrupt_controllers(boot);
    cpus_reset(boot);
    init_hpet();
    clock_init(boot->wall_time);
    syscalls_init();
    inventory_init(boot);

    cpus_start(boot, &boot_cpu, take_up_role);
    take_up_role();
}
