#include "tests/unit/real_cpuid.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/util/memory.h"
#include "tests/unit/unit.h"

typedef ARRAY(struct cpuid_leaf) dump;

/* CPUID LEAF: EAX-EBX-ECX-EDX [SL SUBLEAF] */
static struct cpuid_leaf parse_leaf(char *line)
{
    const char *subleaf = strstr(line, "[SL ");
    u32 words[5];

    line += strlen("CPUID");
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        words[i] = (u32)strtoul(line + 1, &line, 16);
    return (struct cpuid_leaf){words[0], subleaf ? (u32)strtoul(subleaf + 4, NULL, 16) : 0,
                               words[1], words[2],
                               words[3], words[4]};
}

static struct cpuid_leaf look_up(void *context, u32 leaf, u32 subleaf)
{
    const dump *leaves = context;

    for (size_t i = 0; i < leaves->count; i++) {
        if (leaves->items[i].leaf == leaf && leaves->items[i].subleaf == subleaf)
            return leaves->items[i];
    }
    return (struct cpuid_leaf){0};
}

struct cpuid_table real_cpuid(const char *name, unsigned cpu)
{
    struct cpuid_table table = {0};
    dump leaves = {0};
    unsigned headings = 0;
    char line[256];

    snprintf(line, sizeof(line), "../shared/data/cpuid/%s.txt", name);
    FILE *file = fopen(line, "r");

    if (!file) {
        skip();
        return table;
    }
    while (fgets(line, sizeof(line), file)) {
        if (strstr(line, "Logical CPU #"))
            headings++;
        else if (headings == cpu + 1 && !strncmp(line, "CPUID ", strlen("CPUID ")))
            *array_push(&leaves) = parse_leaf(line);
    }
    fclose(file);
    assert_true(leaves.count > 0);
    cpuid_collect(&table, look_up, &leaves);
    free(leaves.items);
    return table;
}
