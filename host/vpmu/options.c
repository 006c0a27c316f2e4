#include "host/vpmu/options.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "host/vpmu/report.h"

enum {
    SKID_LIMIT = 1000000,
    STOLEN_LIMIT = 16,
    LEAST_PT_OVERFLOW_BYTES = 256,
    LEAST_MHZ = 100,
    MOST_MHZ = 10000,
    FINEST_ENERGY_UNIT = 31,
};

struct options options;

static const char *value_of(const char *word, const char *name)
{
    size_t length = strlen(name);

    return strncmp(word, name, length) == 0 && word[length] == '=' ? word + length + 1 : NULL;
}

/* Reads up to `terminator` and steps over it. */
static u64 take_number(const char *word, const char **text, char terminator, u64 least, u64 most)
{
    char *end;
    u64 number = strtoull(*text, &end, 0);

    if (!isdigit((unsigned char)**text) || number < least || number > most)
        give_up("%s: give a number from %" PRIu64 " to %" PRIu64, word, least, most);
    if (*end != terminator)
        give_up("%s: expected %s at '%s'", word, terminator ? "a node for each CPU" : "no more",
                end);
    *text = end + 1;
    return number;
}

static u64 parse_number(const char *word, const char *text, u64 least, u64 most)
{
    return take_number(word, &text, '\0', least, most);
}

static bool parse_switch(const char *word, const char *text)
{
    if (strcmp(text, "on") != 0 && strcmp(text, "off") != 0)
        give_up("%s: give on or off", word);
    return strcmp(text, "on") == 0;
}

static void parse_cpu_nodes(const char *word, const char *text, unsigned cpu_count)
{
    for (unsigned i = 0; i < cpu_count; i++)
        options.cpu_nodes[i] = (unsigned)take_number(word, &text, i + 1 < cpu_count ? ':' : '\0', 0,
                                                     options.node_count - 1);
}

static const struct profile *profile_named(const char *name)
{
    char names[256], *end = names;

    for (const struct profile *profile = vpmu_profiles; profile->name; profile++) {
        if (strcmp(profile->name, name) == 0)
            return profile;
        end = stpcpy(stpcpy(end, end > names ? ", " : ""), profile->name);
    }
    give_up("there is no profile '%s'; give profile= one of %s", name, names);
}

/* The options that others depend on. */
static bool parse_basic_option(const char *word)
{
    const char *text;

    if ((text = value_of(word, "profile")))
        options.profile = *profile_named(text);
    else if ((text = value_of(word, "nodes")))
        options.node_count = (unsigned)parse_number(word, text, 1, NODE_LIMIT);
    return text;
}

static void parse_option(const char *word, unsigned cpu_count)
{
    const char *text;

    if ((text = value_of(word, "report")))
        report_violations_to(text);
    else if ((text = value_of(word, "log")))
        log_registers_to(text);
    else if ((text = value_of(word, "ram")))
        options.ram_bytes = parse_number(word, text, BIT(20), BIT(52));
    else if ((text = value_of(word, "cpu-nodes")))
        parse_cpu_nodes(word, text, cpu_count);
    else if ((text = value_of(word, "skid")))
        options.profile.skid = (unsigned)parse_number(word, text, 0, SKID_LIMIT);
    else if ((text = value_of(word, "pt-overflow")))
        options.pt_overflow_bytes = parse_number(word, text, LEAST_PT_OVERFLOW_BYTES, BIT(52));
    else if ((text = value_of(word, "pmi")))
        options.counters_interrupt = parse_switch(word, text);
    else if ((text = value_of(word, "stolen")))
        options.stolen_counters = (unsigned)parse_number(word, text, 0, STOLEN_LIMIT);
    else if ((text = value_of(word, "freeze")))
        options.starts_freezing = parse_switch(word, text);
    else if ((text = value_of(word, "pebs")))
        options.profile.pebs_format *= parse_switch(word, text);
    else if ((text = value_of(word, "pebs-groups")))
        options.pebs_is_basic = !parse_switch(word, text);
    else if ((text = value_of(word, "kvm")))
        options.names_kvm = parse_switch(word, text);
    else if ((text = value_of(word, "instruction-clock")))
        options.has_instruction_clock = parse_switch(word, text);
    else if ((text = value_of(word, "hwp")))
        options.hwp_is_on = parse_switch(word, text);
    else if ((text = value_of(word, "throttle")))
        options.throttle_mhz = (unsigned)parse_number(word, text, LEAST_MHZ, MOST_MHZ);
    else if ((text = value_of(word, "energy-wraps")))
        options.energy_wraps = parse_switch(word, text);
    else if ((text = value_of(word, "energy-unit")))
        options.energy_unit = (unsigned)parse_number(word, text, 1, FINEST_ENERGY_UNIT);
    else if ((text = value_of(word, "ibs-lvt")))
        options.firmware_assigns_lvt = parse_switch(word, text);
    else if ((text = value_of(word, "ibs")))
        options.profile.ibs = parse_switch(word, text) ? options.profile.ibs : 0;
    else
        give_up("unknown option %s; docs/virtual-pmu.md lists them", word);
}

void options_parse(int count, char **words, unsigned cpu_count)
{
    bool *parsed = allocate((size_t)count + 1, sizeof(bool));

    options.counters_interrupt = options.firmware_assigns_lvt = true;
    options.node_count = 1;
    options.cpu_nodes = allocate(cpu_count, sizeof(unsigned));
    for (int i = 0; i < count; i++)
        parsed[i] = parse_basic_option(words[i]);
    for (int i = 0; i < count; i++)
        if (!parsed[i])
            parse_option(words[i], cpu_count);
    free(parsed);

    if (!options.profile.name)
        give_up("no profile was chosen; add profile=intel:skylake or another");
    if (options.node_count > 1 && !options.ram_bytes)
        give_up("nodes= needs the size of RAM to divide; add ram=BYTES");
}
