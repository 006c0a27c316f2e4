/* /sys: the CPUs and nodes as the program has them. None of it changes during a run. */

#include "core/base/cpu.h"
#include "core/linux/fs/special.h"
#include "core/memory/pages.h"
#include "drivers/acpi.h"

#define TEXT_FILE (S_IFREG | 0444)
#define CPUS      "/sys/devices/system/cpu"
#define NODES     "/sys/devices/system/node"

static struct content *text_of(struct node *file)
{
    return file ? &file->content : NULL;
}

static void print_range(struct content *text, size_t count)
{
    if (count == 1)
        special_print(text, "0\n");
    else
        special_print(text, "0-%zu\n", count - 1);
}

static void describe_node(size_t node)
{
    struct content *list = text_of(special_node(TEXT_FILE, NODES "/node%zu/cpulist", node));
    struct content *map = text_of(special_node(TEXT_FILE, NODES "/node%zu/cpumap", node));
    u32 words[MAX_CPUS / 32] = {0};

    for_each_program_cpu(cpu) {
        if (cpu->node != node)
            continue;
        special_print(list, "%s%u", list && list->size ? "," : "", cpu->index);
        words[cpu->index / 32] |= 1u << cpu->index % 32;
    }
    special_print(list, "\n");
    for (size_t word = (program_cpu_count + 31) / 32; word--;)
        special_print(map, "%08x%c", words[word], word ? ',' : '\n');

    /* We keep no books by node, so each is given an equal share. */
    special_print(text_of(special_node(TEXT_FILE, NODES "/node%zu/meminfo", node)),
                  "Node %zu MemTotal: %lu kB\nNode %zu MemFree: %lu kB\n", node,
                  pages_total_bytes() / acpi_machine.node_count / KIB, node,
                  pages_free_bytes() / acpi_machine.node_count / KIB);
}

bool sys_create(void)
{
    static const char *const lists[] = {"online", "possible", "present"};

    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        print_range(text_of(special_node(TEXT_FILE, CPUS "/%s", lists[i])), program_cpu_count);
        print_range(text_of(special_node(TEXT_FILE, NODES "/%s", lists[i])),
                    acpi_machine.node_count);
    }
    for_each_program_cpu(cpu)
        special_node(S_IFDIR | 0555, CPUS "/cpu%u", cpu->index);
    for (size_t node = 0; node < acpi_machine.node_count; node++)
        describe_node(node);

    struct node *last =
        special_node(TEXT_FILE, "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
    special_print(text_of(last), "%lu\n", HUGE_PAGE_SIZE);
    return last != NULL;
}
