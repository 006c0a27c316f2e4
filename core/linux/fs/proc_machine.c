/* The texts in /proc that are about the machine. */

#include <linux/mman.h>

#include "core/linux/clocks.h"
#include "core/linux/fs/proc.h"
#include "core/linux/fs/special.h"
#include "core/linux/fs/sys.h"
#include "core/linux/memory_shown.h"
#include "core/sched/job_clock.h"
#include "core/sched/load.h"

static void print_meminfo(struct content *text)
{
    special_print(text,
                  "MemTotal:       %8lu kB\nMemFree:        %8lu kB\nMemAvailable:   %8lu kB\n"
                  "SwapTotal:             0 kB\nSwapFree:              0 kB\n"
                  "Hugepagesize:       2048 kB\n",
                  memory_shown().total / KIB, memory_shown().free / KIB, memory_shown().free / KIB);
}

/* The instruction sets by which programs choose their code. */
static void print_flags(struct content *text, const struct cpuid_table *cpuid)
{
    enum {
        BASIC_EDX,
        BASIC_ECX,
        STRUCTURED_EBX,
        EXTENDED_EDX
    };
    static const struct {
        const char *name;
        u8 word, bit;
    } flags[] = {
        {"fpu", BASIC_EDX, 0},
        {"tsc", BASIC_EDX, 4},
        {"cx8", BASIC_EDX, 8},
        {"cmov", BASIC_EDX, 15},
        {"mmx", BASIC_EDX, 23},
        {"fxsr", BASIC_EDX, 24},
        {"sse", BASIC_EDX, 25},
        {"sse2", BASIC_EDX, 26},
        {"syscall", EXTENDED_EDX, 11},
        {"nx", EXTENDED_EDX, 20},
        {"rdtscp", EXTENDED_EDX, 27},
        {"lm", EXTENDED_EDX, 29},
        {"pni", BASIC_ECX, 0},
        {"pclmulqdq", BASIC_ECX, 1},
        {"ssse3", BASIC_ECX, 9},
        {"fma", BASIC_ECX, 12},
        {"cx16", BASIC_ECX, 13},
        {"sse4_1", BASIC_ECX, 19},
        {"sse4_2", BASIC_ECX, 20},
        {"movbe", BASIC_ECX, 22},
        {"popcnt", BASIC_ECX, 23},
        {"aes", BASIC_ECX, 25},
        {"xsave", BASIC_ECX, 26},
        {"avx", BASIC_ECX, 28},
        {"f16c", BASIC_ECX, 29},
        {"rdrand", BASIC_ECX, 30},
        {"hypervisor", BASIC_ECX, 31},
        {"bmi1", STRUCTURED_EBX, 3},
        {"avx2", STRUCTURED_EBX, 5},
        {"bmi2", STRUCTURED_EBX, 8},
        {"erms", STRUCTURED_EBX, 9},
        {"avx512f", STRUCTURED_EBX, 16},
        {"avx512dq", STRUCTURED_EBX, 17},
        {"adx", STRUCTURED_EBX, 19},
        {"avx512cd", STRUCTURED_EBX, 28},
        {"sha_ni", STRUCTURED_EBX, 29},
        {"avx512bw", STRUCTURED_EBX, 30},
        {"avx512vl", STRUCTURED_EBX, 31},
    };
    const u32 words[] = {cpuid_get(cpuid, 1, 0).edx, cpuid_get(cpuid, 1, 0).ecx,
                         cpuid_get(cpuid, 7, 0).ebx, cpuid_get(cpuid, 0x80000001, 0).edx};

    special_print(text, "flags\t\t:");
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
        if (words[flags[i].word] & BIT(flags[i].bit))
            special_print(text, " %s", flags[i].name);
    }
    special_print(text, "\n\n");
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
                      "core id\t\t: %u\n",
                      cpu->index, vendors[identity.vendor], identity.family, identity.model,
                      identity.brand, identity.stepping, job_clock_hz() / 1000000,
                      sys_package_of(cpu), sys_core_of(cpu));
        print_flags(text, &cpu->cpuid);
    }
}

static u64 busy_ticks(void)
{
    u64 ticks = 0;

    for_each_program_cpu(cpu)
        ticks += clock_ticks_of(sched_cpu_time(cpu));
    return ticks;
}

static void print_uptime(struct content *text)
{
    u64 busy = busy_ticks(), up = clock_ticks_of(job_clock_now()),
        idle = up * program_cpu_count - busy;

    special_print(text, "%lu.%02lu %lu.%02lu\n", up / 100, up % 100, idle / 100, idle % 100);
}

/* All of a thread's time is user time, and nothing waits for a disk. */
static void print_cpu_times(struct content *text, u64 busy, u64 all)
{
    special_print(text, " %lu 0 0 %lu 0 0 0 0 0 0\n", busy, all - MIN(busy, all));
}

static void print_stat(struct content *text)
{
    u64 up = clock_ticks_of(job_clock_now()), interrupts = 0;

    special_print(text, "cpu ");
    print_cpu_times(text, busy_ticks(), up * program_cpu_count);
    for_each_program_cpu(cpu) {
        special_print(text, "cpu%u", cpu->index);
        print_cpu_times(text, clock_ticks_of(sched_cpu_time(cpu)), up);
        interrupts += job.deterministic ? 0 : cpu->interrupts;
    }
    special_print(text, "intr %lu\nctxt %lu\nbtime %lu\nprocs_running %lu\n", interrupts,
                  sched_switch_count(), job_clock_wall_offset() / NS_PER_SECOND,
                  load_read().runnable);
}

/* The last field is the newest thread that is still there. */
static void print_loadavg(struct content *text)
{
    struct load_figures load = load_read();

    for (size_t i = 0; i < LOAD_SPANS; i++) {
        u64 hundredths = (load.averages[i] * 100 + LOAD_ONE / 2) / LOAD_ONE;

        special_print(text, "%lu.%02lu ", hundredths / 100, hundredths % 100);
    }
    special_print(text, "%lu/%zu %u\n", load.runnable, thread_count,
                  container_of(all_threads.last, struct thread, in_all_threads)->id);
}

static void print_version(struct content *text)
{
    special_print(text, "Linux version " LINUX_RELEASE "\n");
}

void proc_create_settings(void)
{
    static const struct {
        const char *name;
        u32 value;
    } numbers[] = {
        {"fs/nr_open", MAX_DESCRIPTORS},    {"kernel/cap_last_cap", CAP_LAST_CAP},
        {"kernel/ngroups_max", MAX_GROUPS}, {"kernel/pid_max", INT32_MAX},
        {"kernel/randomize_va_space", 0},   {"kernel/threads-max", MAX_THREADS},
        {"vm/max_map_count", MAX_AREAS},    {"vm/overcommit_memory", OVERCOMMIT_ALWAYS},
    };

    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        special_print(special_text("/proc/sys", numbers[i].name), "%u\n", numbers[i].value);
    special_print(special_text("/proc/sys", "kernel/osrelease"), LINUX_RELEASE "\n");
}

const struct proc_text proc_machine_texts[] = {
    {"cpuinfo", .of_machine = print_cpuinfo},
    {"loadavg", .of_machine = print_loadavg},
    {"meminfo", .of_machine = print_meminfo},
    {"stat", .of_machine = print_stat},
    {"uptime", .of_machine = print_uptime},
    {"version", .of_machine = print_version},
    {0},
};
