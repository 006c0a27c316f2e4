/* The virtual PMU's entry point. docs/virtual-pmu.md describes the whole. */
#include <string.h>

#include "host/vpmu/cpu.h"
#include "host/vpmu/execution.h"
#include "host/vpmu/options.h"
#include "host/vpmu/report.h"
#include "host/vpmu/translation.h"

static unsigned cpus_to_come;

static void reset(void *unused)
{
    (void)unused;
    cpus_reset();
}

static void attach(struct qemu_notifier *notifier, void *unused)
{
    (void)notifier, (void)unused;
    cpus_create(cpus_to_come);
    qemu_install_hooks(cpus[0].qemu_cpu, &execution_hooks);
    qemu.when_machine_resets(reset, NULL);
    if (options.profile.vendor == VENDOR_AMD)
        apic_add_extended_registers();
}

int qemu_plugin_install(u64 id, const struct qemu_info *info, int argc, char **argv)
{
    static struct qemu_notifier machine_built = {.notify = attach};

    if (!info->system_emulation || strcmp(info->target_name, "x86_64") != 0)
        give_up("this plugin is for qemu-system-x86_64 only");
    if (info->cpu_count != info->cpu_limit)
        give_up("CPUs cannot be plugged in later; leave maxcpus out of -smp");
    if (info->cpu_count > CPU_LIMIT)
        give_up("%d CPUs are too many; the most is %d", info->cpu_count, CPU_LIMIT);
    cpus_to_come = (unsigned)info->cpu_count;
    options_parse(argc, argv, cpus_to_come);
    qemu_find_symbols(info->version);
    qemu.when_machine_is_built(&machine_built);
    translation_install(id);
    return 0;
}
