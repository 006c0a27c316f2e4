/* The texts in /proc that are about the machine. */

#include "core/base/clock.h"
#include "core/linux/fs/proc.h"
#include "core/linux/fs/special.h"
#include "core/memory/pages.h"

static void print_meminfo(struct content *text)
{
    special_print(text,
                  "MemTotal:       %8lu kB\nMemFree:        %8lu kB\nMemAvailable:   %8lu kB\n"
                  "SwapTotal:             0 kB\nSwapFree:              0 kB\n"
                  "Hugepagesize:       2048 kB\n",
                  pages_total_bytes() / KIB, pages_free_bytes() / KIB, pages_free_bytes() / KIB);
}

static void print_cpuinfo(struct content *text)
{
    static const char *const vendors[] = {
        [VENDOR_OTHER] = "unknown",
        [VENDOR_INTEL] = "GenuineIntel",
        [VENDOR_AMD] = "AuthenticAMD",
    };

    for_each_program_cpu(cpu) {
        struct cpu_identity identity = cpuid_identity(&cpu->cpuid);

        special_print(text,
                      "processor\t: %u\nvendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\n"
                      "model name\t: %s\nstepping\t: %u\ncpu MHz\t\t: %lu.000\nphysical id\t: %u\n"
                      "core id\t\t: %u\n\n",
                      cpu->index, vendors[identity.vendor], identity.family, identity.model,
                      identity.brand, identity.stepping, clock_hz() / 1000000, cpu->node,
                      cpu->apic_id >> cpu_features.smt_shift);
    }
}

static void print_uptime(struct content *text)
{
    u64 ticks = clock_ns() / NS_PER_CLOCK_TICK;

    special_print(text, "%lu.%02lu 0.00\n", ticks / 100, ticks % 100);
}

const struct proc_text proc_machine_texts[] = {
    {"cpuinfo", .of_machine = print_cpuinfo},
    {"meminfo", .of_machine = print_meminfo},
    {"uptime", .of_machine = print_uptime},
    {0},
};
