#include "core/linux/fs/sys.h"

#include "arch/instructions.h"
#include "core/linux/fs/special.h"
#include "core/linux/memory_shown.h"
#include "drivers/acpi.h"
#include "lib/format.h"
#include "lib/string.h"

#define CPUS           "/sys/devices/system/cpu"
#define NODES          "/sys/devices/system/node"
#define DIRECTORY_SIZE 64
#define MOST_CACHES    8

#define LEAF_BASIC          1
#define LEAF_INTEL_CACHES   4
#define LEAF_TOPOLOGY       0xb
#define LEAF_EXTENDED       0x80000000
#define LEAF_AMD_LEVEL_1    0x80000005
#define LEAF_AMD_LEVELS_2_3 0x80000006
#define LEAF_AMD_SIZES      0x80000008
#define LEAF_AMD_CACHES     0x8000001d

enum cache_type {
    CACHE_NONE,
    CACHE_DATA,
    CACHE_INSTRUCTION,
    CACHE_UNIFIED,
};

/* EAX, EBX and ECX of either vendor's leaf. Each count is one short. */
struct cache {
    u32 type : 5, level : 3, : 6, sharers : 12, : 6;
    u32 line_size : 12, partitions : 10, ways : 10;
    u32 sets;
};

static struct cache caches[MOST_CACHES]; /* of the CPU that was last asked */

/* All zeros for one that the processor lacks. */
static struct cpuid_leaf read_leaf(u32 leaf, u32 subleaf)
{
    return leaf <= read_cpuid(leaf & LEAF_EXTENDED, 0).eax ? read_cpuid(leaf, subleaf)
                                                           : (struct cpuid_leaf){0};
}

static u32 bits_for(u32 count)
{
    return count > 1 ? 32 - (u32)__builtin_clz(count - 1) : 0;
}

/* How many low bits of an APIC id tell a package's CPUs apart. */
static u32 package_shift(void)
{
    struct cpuid_leaf cores = read_leaf(LEAF_TOPOLOGY, 1);
    u32 amd_shift = read_leaf(LEAF_AMD_SIZES, 0).ecx >> 12 & 0xf;

    if (cores.ebx)
        return cores.eax & 0x1f;
    return amd_shift ?: bits_for((u8)(read_leaf(LEAF_BASIC, 0).ebx >> 16));
}

u32 sys_package_of(const struct cpu *cpu)
{
    return cpu->apic_id >> package_shift();
}

u32 sys_core_of(const struct cpu *cpu)
{
    return (u32)(cpu->apic_id % BIT(package_shift()) >> cpu_features.smt_shift);
}

static void print_range(struct content *text, size_t first, size_t last)
{
    special_print(text, "%zu", first);
    if (last > first)
        special_print(text, "-%zu", last);
}

void sys_print_cpu_list(struct content *text, const struct cpu_set *set)
{
    const char *separator = "";

    for (size_t first = 0, end; first < program_cpu_count; first = end + 1) {
        for (end = first; end < program_cpu_count && cpu_set_has(set, end);)
            end++;
        if (end == first)
            continue;
        special_print(text, "%s", separator);
        print_range(text, first, end - 1);
        separator = ",";
    }
    special_print(text, "\n");
}

/* Linux gives each set twice: as a mask in words of 32 bits, and as a list. */
static void describe_set(const char *directory, const char *mask_name, const char *list_name,
                         struct cpu_set set)
{
    struct content *mask = special_text(directory, mask_name);

    for (size_t word = (program_cpu_count + 31) / 32; word--;)
        special_print(mask, "%08x%c", (u32)(set.words[word / 2] >> word % 2 * 32),
                      word ? ',' : '\n');
    sys_print_cpu_list(special_text(directory, list_name), &set);
}

/* Those whose APIC ids differ from its own only in the low bits. */
static struct cpu_set neighbours(const struct cpu *cpu, u32 low_bits)
{
    struct cpu_set set = {0};

    for_each_program_cpu(other) {
        if (other->apic_id >> low_bits == cpu->apic_id >> low_bits)
            cpu_set_add(&set, other->index);
    }
    return set;
}

static void describe_number(const char *directory, const char *name, u32 number)
{
    special_print(special_text(directory, name), "%u\n", number);
}

static void describe_topology(const struct cpu *cpu)
{
    struct cpu_set core = neighbours(cpu, cpu_features.smt_shift);
    struct cpu_set package = neighbours(cpu, package_shift());
    char directory[DIRECTORY_SIZE];

    format_text(directory, sizeof(directory), CPUS "/cpu%u/topology", cpu->index);
    describe_number(directory, "physical_package_id", sys_package_of(cpu));
    describe_number(directory, "core_id", sys_core_of(cpu));
    describe_set(directory, "core_cpus", "core_cpus_list", core);
    describe_set(directory, "thread_siblings", "thread_siblings_list", core);
    describe_set(directory, "package_cpus", "package_cpus_list", package);
    describe_set(directory, "core_siblings", "core_siblings_list", package);
}

/* `word` has the line size in its low byte. */
static struct cache make_cache(enum cache_type type, u8 level, u32 word, u64 size, u32 ways)
{
    u32 line_size = (u8)word, sharers = level == 3 ? (u32)BIT(package_shift()) : 1;

    if (!size || !ways || !line_size)
        return (struct cache){0};
    return (struct cache){
        .type = type & 3,
        .level = level & 3,
        .sharers = (u8)(sharers - 1),
        .line_size = (u8)(line_size - 1),
        .ways = (u8)(ways - 1),
        .sets = (u32)(size / line_size / ways - 1),
    };
}

/* Before family 15h, AMD has only these leaves. The outer levels give their ways in a code. */
static void read_older_amd_caches(void)
{
    static const u8 ways[16] = {0, 1, 2, 3, 4, 6, 8, 0, 16, 0, 32, 48, 64, 96, 128, 0};
    struct cpuid_leaf inner = read_leaf(LEAF_AMD_LEVEL_1, 0);
    struct cpuid_leaf outer = read_leaf(LEAF_AMD_LEVELS_2_3, 0);

    caches[0] =
        make_cache(CACHE_DATA, 1, inner.ecx, (inner.ecx >> 24) * KIB, (u8)(inner.ecx >> 16));
    caches[1] =
        make_cache(CACHE_INSTRUCTION, 1, inner.edx, (inner.edx >> 24) * KIB, (u8)(inner.edx >> 16));
    caches[2] = make_cache(CACHE_UNIFIED, 2, outer.ecx, (outer.ecx >> 16) * KIB,
                           ways[(u16)outer.ecx >> 12]);
    caches[3] = make_cache(CACHE_UNIFIED, 3, outer.edx, 512 * KIB * (outer.edx >> 18),
                           ways[(u16)outer.edx >> 12]);
}

static void read_caches(struct cpu *cpu)
{
    bool is_amd = cpuid_identity(&cpu->cpuid).vendor == VENDOR_AMD;

    for (u32 i = 0; i < MOST_CACHES; i++) {
        struct cpuid_leaf leaf = read_leaf(is_amd ? LEAF_AMD_CACHES : LEAF_INTEL_CACHES, i);

        memcpy(&caches[i], (u32[]){leaf.eax, leaf.ebx, leaf.ecx}, sizeof(caches[i]));
    }
    if (is_amd && caches[0].type == CACHE_NONE)
        read_older_amd_caches();
}

static void describe_cache(const struct cpu *cpu, size_t index)
{
    static const char *const types[] = {"None", "Data", "Instruction", "Unified"};
    struct cache cache = caches[index];
    u32 line_size = cache.line_size + 1u, ways = cache.ways + 1u, sets = cache.sets + 1;
    u32 shift = bits_for(cache.sharers + 1u);
    char directory[DIRECTORY_SIZE];

    format_text(directory, sizeof(directory), CPUS "/cpu%u/cache/index%zu", cpu->index, index);
    special_print(special_text(directory, "type"), "%s\n", types[cache.type % ARRAY_SIZE(types)]);
    special_print(special_text(directory, "size"), "%luK\n",
                  (u64)line_size * (cache.partitions + 1u) * ways * sets / KIB);
    describe_number(directory, "id", cpu->apic_id >> shift);
    describe_number(directory, "level", cache.level);
    describe_number(directory, "coherency_line_size", line_size);
    describe_number(directory, "physical_line_partition", cache.partitions + 1u);
    describe_number(directory, "ways_of_associativity", ways);
    describe_number(directory, "number_of_sets", sets);
    describe_set(directory, "shared_cpu_map", "shared_cpu_list", neighbours(cpu, shift));
}

/* At the first look, since few programs take one. Cores of two kinds differ in their caches. */
static void describe_cpu(struct node *directory, struct bytes wanted)
{
    const struct cpu *cpu = program_cpus[directory->argument];
    struct cpu_set itself = neighbours(cpu, 0);

    (void)wanted;
    directory->refresh = NULL;
    describe_topology(cpu);
    cpus_call(&itself, read_caches);
    for (size_t i = 0; i < MOST_CACHES && caches[i].type; i++)
        describe_cache(cpu, i);
}

static void describe_node(size_t node)
{
    struct cpu_set cpus = {0};
    char directory[DIRECTORY_SIZE];

    for_each_program_cpu(cpu) {
        if (cpu->node == node)
            cpu_set_add(&cpus, cpu->index);
    }
    format_text(directory, sizeof(directory), NODES "/node%zu", node);
    describe_set(directory, "cpumap", "cpulist", cpus);

    /* We keep no books by node, so each is given an equal share. */
    special_print(special_text(directory, "meminfo"),
                  "Node %zu MemTotal: %lu kB\nNode %zu MemFree: %lu kB\n", node,
                  memory_shown().total / acpi_machine.node_count / KIB, node,
                  memory_shown().free / acpi_machine.node_count / KIB);
}

static void describe_count(const char *directory, size_t count)
{
    static const char *const lists[] = {"online", "possible", "present"};

    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        struct content *text = special_text(directory, lists[i]);

        print_range(text, 0, count - 1);
        special_print(text, "\n");
    }
}

bool sys_create(void)
{
    describe_count(CPUS, program_cpu_count);
    describe_count(NODES, acpi_machine.node_count);
    describe_number(CPUS, "kernel_max", MAX_CPUS - 1);
    for_each_program_cpu(cpu) {
        struct node *directory = special_node(S_IFDIR | 0555, CPUS "/cpu%u", cpu->index);

        if (!directory)
            return false;
        directory->refresh = describe_cpu;
        directory->argument = cpu->index;
    }
    for (size_t node = 0; node < acpi_machine.node_count; node++)
        describe_node(node);

    struct content *last = special_text("/sys/kernel/mm/transparent_hugepage", "hpage_pmd_size");
    special_print(last, "%lu\n", HUGE_PAGE_SIZE);
    return last != NULL;
}
