/* The text files in /proc. Each open file has its own text, made anew by a read from its start. */

#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/linux/fs/regular.h"
#include "core/linux/fs/special.h"
#include "core/linux/process.h"
#include "core/memory/heap.h"
#include "core/sched/scheduler.h"
#include "core/space/areas.h"
#include "core/space/user_pages.h"
#include "lib/format.h"
#include "lib/string.h"

static const char *area_name(const struct area *area, char path[MAX_PATH_SIZE])
{
    if (area->kind == MAPPING_FILE)
        return (const char *)node_path(node_of(area->content), path).data;
    if (area->kind == MAPPING_STACK && area->start >= process.stack_bottom)
        return "[stack]";
    return area->kind == MAPPING_HEAP ? "[heap]" : area->kind == MAPPING_VDSO ? "[vdso]" : "";
}

static void print_maps(struct content *text)
{
    char path[MAX_PATH_SIZE];

    for_each_area(area, 0, USER_END) {
        bool is_file = area->kind == MAPPING_FILE;

        special_print(
            text, "%08lx-%08lx %c%c%c%c %08lx 00:0%d %-10lu %s\n", area->start, area->end,
            area->access & MAPPING_READ ? 'r' : '-', area->access & MAPPING_WRITE ? 'w' : '-',
            area->access & MAPPING_EXECUTE ? 'x' : '-', area->shared ? 's' : 'p', area->offset,
            is_file, is_file ? node_of(area->content)->id : 0, area_name(area, path));
    }
}

static u64 mapped_bytes(void)
{
    u64 size = 0;

    for_each_area(area, 0, USER_END)
        size += area->end - area->start;
    return size;
}

static const char *process_name(void)
{
    return list_first(&all_threads, struct thread, in_all_threads)->name;
}

static void print_status(struct content *text)
{
    special_print(text,
                  "Name:\t%s\nState:\tR (running)\nTgid:\t%d\nPid:\t%d\nPPid:\t1\nTracerPid:\t0\n"
                  "VmSize:\t%8lu kB\nVmHWM:\t%8lu kB\nVmRSS:\t%8lu kB\nThreads:\t%zu\n"
                  "Cpus_allowed_list:\t0-%zu\nMems_allowed:\t%08x,%08x\n",
                  process_name(), FIRST_PROCESS_ID, FIRST_PROCESS_ID, mapped_bytes() / KIB,
                  user_pages_peak_bytes() / KIB, user_pages_resident_bytes() / KIB, thread_count,
                  program_cpu_count - 1, (u32)(policy_all_nodes() >> 32), (u32)policy_all_nodes());
}

static void print_statm(struct content *text)
{
    special_print(text, "%lu %lu 0 0 0 0 0\n", mapped_bytes() / PAGE_SIZE,
                  user_pages_resident_bytes() / PAGE_SIZE);
}

static void print_stat(struct content *text)
{
    enum {
        FIELDS_AFTER_RSS = 28
    };

    special_print(text, "%d (%s) R 1 %d %d 0 -1 0 %lu 0 0 0 %lu 0 0 0 20 0 %zu 0 0 %lu %lu",
                  FIRST_PROCESS_ID, process_name(), FIRST_PROCESS_ID, FIRST_PROCESS_ID,
                  user_pages_fault_count(), clock_to_ns(sched_process_time()) / NS_PER_CLOCK_TICK,
                  thread_count, mapped_bytes(), user_pages_resident_bytes() / PAGE_SIZE);
    for (int i = 0; i < FIELDS_AFTER_RSS; i++)
        special_print(text, " 0");
    special_print(text, "\n");
}

static void print_comm(struct content *text)
{
    special_print(text, "%s\n", process_name());
}

static void print_cmdline(struct content *text)
{
    content_write(text, 0,
                  (struct bytes){(const u8 *)process.arguments->data, process.arguments->size});
}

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

static void print_mounts(struct content *text)
{
    special_print(text, "tmpfs / tmpfs rw 0 0\n");
}

static const struct {
    const char *path;
    void (*print)(struct content *text);
} files[] = {
    {"self/maps", print_maps},     {"self/status", print_status}, {"self/statm", print_statm},
    {"self/stat", print_stat},     {"self/comm", print_comm},     {"self/cmdline", print_cmdline},
    {"self/mounts", print_mounts}, {"mounts", print_mounts},      {"meminfo", print_meminfo},
    {"cpuinfo", print_cpuinfo},    {"uptime", print_uptime},
};

static s64 read_text(struct file *file, u64 buffer, size_t size, u64 *position)
{
    bool is_new = !file->state;

    if (is_new && !(file->state = heap_alloc(sizeof(struct content))))
        return -ENOMEM;
    if (is_new)
        content_hold(file->state);
    if (is_new || *position == 0) {
        content_resize(file->state, 0);
        files[file->node->argument].print(file->state);
    }
    return regular_read(file->state, buffer, size, position);
}

static void close_text(struct file *file)
{
    content_release(file->state);
    heap_free(file->state);
}

static const struct file_ops text_ops = {.read = read_text, .close = close_text, .seekable = true};

bool proc_create(void)
{
    char own[32];

    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        struct node *node = special_node(S_IFREG | 0444, "/proc/%s", files[i].path);

        if (!node)
            return false;
        node->ops = &text_ops;
        node->argument = i;
    }
    format_text(own, sizeof(own), "/proc/%d", FIRST_PROCESS_ID);
    return special_link(own, "self");
}
