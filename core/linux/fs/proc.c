/* /proc. A file's text is made when it is opened. */

#include "core/clock.h"
#include "core/job.h"
#include "core/linux/fs/special.h"
#include "core/linux/process.h"
#include "core/memory/areas.h"
#include "core/memory/heap.h"
#include "core/memory/user_pages.h"
#include "core/sched/scheduler.h"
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

static void print_maps(struct node *node)
{
    char path[MAX_PATH_SIZE];

    for_each_area(area, 0, USER_END) {
        bool is_file = area->kind == MAPPING_FILE;

        special_print(
            node, "%08lx-%08lx %c%c%c%c %08lx 00:0%d %-10lu %s\n", area->start, area->end,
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

static void print_status(struct node *node)
{
    special_print(node,
                  "Name:\t%s\nState:\tR (running)\nTgid:\t%d\nPid:\t%d\nPPid:\t1\nTracerPid:\t0\n"
                  "VmSize:\t%8lu kB\nVmHWM:\t%8lu kB\nVmRSS:\t%8lu kB\nThreads:\t%zu\n"
                  "Cpus_allowed_list:\t0-%zu\nMems_allowed:\t%08x,%08x\n",
                  process_name(), PROCESS_ID, PROCESS_ID, mapped_bytes() / KIB,
                  user_pages_peak_bytes() / KIB, user_pages_resident_bytes() / KIB, thread_count,
                  program_cpu_count - 1, (u32)(policy_all_nodes() >> 32), (u32)policy_all_nodes());
}

static void print_statm(struct node *node)
{
    special_print(node, "%lu %lu 0 0 0 0 0\n", mapped_bytes() / PAGE_SIZE,
                  user_pages_resident_bytes() / PAGE_SIZE);
}

static void print_stat(struct node *node)
{
    enum {
        FIELDS_AFTER_RSS = 28
    };

    special_print(node, "%d (%s) R 1 %d %d 0 -1 0 %lu 0 0 0 %lu 0 0 0 20 0 %zu 0 0 %lu %lu",
                  PROCESS_ID, process_name(), PROCESS_ID, PROCESS_ID, user_pages_fault_count(),
                  clock_to_ns(sched_process_time()) / NS_PER_CLOCK_TICK, thread_count,
                  mapped_bytes(), user_pages_resident_bytes() / PAGE_SIZE);
    for (int i = 0; i < FIELDS_AFTER_RSS; i++)
        special_print(node, " 0");
    special_print(node, "\n");
}

static void print_comm(struct node *node)
{
    special_print(node, "%s\n", process_name());
}

static void print_cmdline(struct node *node)
{
    content_write(&node->content, 0,
                  (struct bytes){(const u8 *)job_arguments.data, job_arguments.size});
}

static void print_meminfo(struct node *node)
{
    special_print(node,
                  "MemTotal:       %8lu kB\nMemFree:        %8lu kB\nMemAvailable:   %8lu kB\n"
                  "SwapTotal:             0 kB\nSwapFree:              0 kB\n"
                  "Hugepagesize:       2048 kB\n",
                  pages_total_bytes() / KIB, pages_free_bytes() / KIB, pages_free_bytes() / KIB);
}

static void print_cpuinfo(struct node *node)
{
    static const char *const vendors[] = {
        [VENDOR_OTHER] = "unknown",
        [VENDOR_INTEL] = "GenuineIntel",
        [VENDOR_AMD] = "AuthenticAMD",
    };

    for_each_program_cpu(cpu) {
        struct cpu_identity identity = cpuid_identity(&cpu->cpuid);

        special_print(node,
                      "processor\t: %u\nvendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\n"
                      "model name\t: %s\nstepping\t: %u\ncpu MHz\t\t: %lu.000\nphysical id\t: %u\n"
                      "core id\t\t: %u\n\n",
                      cpu->index, vendors[identity.vendor], identity.family, identity.model,
                      identity.brand, identity.stepping, clock_hz() / 1000000, cpu->node,
                      cpu->apic_id >> cpu_features.smt_shift);
    }
}

static void print_uptime(struct node *node)
{
    u64 ticks = clock_ns() / NS_PER_CLOCK_TICK;

    special_print(node, "%lu.%02lu 0.00\n", ticks / 100, ticks % 100);
}

static void print_mounts(struct node *node)
{
    special_print(node, "tmpfs / tmpfs rw 0 0\n");
}

static const struct {
    const char *path;
    void (*print)(struct node *node);
} files[] = {
    {"self/maps", print_maps},     {"self/status", print_status}, {"self/statm", print_statm},
    {"self/stat", print_stat},     {"self/comm", print_comm},     {"self/cmdline", print_cmdline},
    {"self/mounts", print_mounts}, {"mounts", print_mounts},      {"meminfo", print_meminfo},
    {"cpuinfo", print_cpuinfo},    {"uptime", print_uptime},
};

static void regenerate(struct node *node)
{
    content_resize(&node->content, 0);
    files[node->argument].print(node);
}

static struct file *open_descriptor(struct node *node)
{
    return file_hold(descriptor_file((int)node->argument));
}

static const struct file_ops descriptor_ops = {.open = open_descriptor};

/* A link to the file if it has a name; otherwise something that opens as the file itself. */
static void show_descriptor(struct entry *entry, int descriptor, const struct file *file)
{
    char path[MAX_PATH_SIZE];
    struct node *node = entry->node ? entry->node : node_create(0);
    char *target = file->node->links ? heap_copy_text(node_path(file->node, path)) : NULL;

    if (!node)
        return;
    heap_free((void *)node->target);
    node->target = target;
    node->mode = target ? S_IFLNK | 0700 : S_IFIFO | 0600;
    node->ops = &descriptor_ops;
    node->argument = (u64)descriptor;
    if (!entry->node)
        entry_set(entry, node);
}

static void list_descriptors(struct node *directory)
{
    for (int descriptor = 0; descriptor < descriptor_limit(); descriptor++) {
        const struct file *file = descriptor_any_file(descriptor);
        char number[16];
        struct bytes name = {(const u8 *)number,
                             format_text(number, sizeof(number), "%d", descriptor)};
        struct entry *entry = file ? entry_make(directory, name) : entry_find(directory, name);

        if (entry && file)
            show_descriptor(entry, descriptor, file);
        else if (entry)
            entry_set(entry, NULL);
    }
}

bool proc_create(void)
{
    struct node *node = special_node(S_IFDIR | 0500, "/proc/self/fd");
    char own[32];

    if (node)
        node->refresh = list_descriptors;
    for (size_t i = 0; node && i < ARRAY_SIZE(files); i++) {
        if ((node = special_node(S_IFREG | 0444, "/proc/%s", files[i].path))) {
            node->refresh = regenerate;
            node->argument = i;
        }
    }
    format_text(own, sizeof(own), "/proc/%d", PROCESS_ID);
    return node && special_link(own, "self");
}
