#include "host/machine/vpmu_profiles.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "host/util/memory.h"

/* `max` runs any program and draws no warnings. None of these parts has 5-level paging. */
#define INTEL_CPU "max,vendor=GenuineIntel,la57=off"
#define AMD_CPU   "max,vendor=AuthenticAMD,la57=off"

/* A vendor's first profile is its default. */
static const struct vpmu_profile profiles[] = {
    {"intel:skylake", INTEL_CPU, ""},
    {"intel:haswell", INTEL_CPU, ""},
    {"intel:broadwell", INTEL_CPU, ""},
    {"intel:alderlake", INTEL_CPU, ""},
    {"intel:sapphirerapids", INTEL_CPU, ""},
    {"intel:raptorlake", INTEL_CPU, ""},
    {"intel:arrowlake", INTEL_CPU, ""},
    {"intel:lunarlake", INTEL_CPU, ""},
    {"intel:yonah", INTEL_CPU, ""},
    {"amd:zen3", AMD_CPU, ""},
    {"amd:zen4", AMD_CPU, ""},
    {"amd:k10", AMD_CPU, ",ibs-lvt=off"},
};

const struct vpmu_profile *vpmu_profile_find(const char *name)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < ARRAY_SIZE(profiles); i++) {
        const char *known = profiles[i].name;

        if (strncmp(known, name, length) == 0 && (known[length] == '\0' || known[length] == ':'))
            return &profiles[i];
    }
    return NULL;
}

static void append(struct buffer *text, const char *more)
{
    buffer_append(text, more, strlen(more));
}

static char *finish(struct buffer *text)
{
    buffer_append(text, "", 1);
    return (char *)text->data;
}

char *vpmu_profile_names(void)
{
    struct buffer text = {0};

    for (size_t i = 0; i < ARRAY_SIZE(profiles); i++) {
        append(&text, i ? ", " : "");
        append(&text, profiles[i].name);
    }
    return finish(&text);
}

/* QEMU reads a doubled comma as part of the value. */
static void append_path(struct buffer *text, const char *path)
{
    for (; *path; path++)
        buffer_append(text, *path == ',' ? ",," : path, *path == ',' ? 2 : 1);
}

static void append_number(struct buffer *text, const char *prefix, u64 number)
{
    char *word = xprintf("%s%" PRIu64, prefix, number);

    append(text, word);
    free(word);
}

char *vpmu_plugin_argument(const struct vpmu_setup *setup)
{
    const char *more = getenv("BARETRACE_VPMU");
    struct buffer text = {0};

    append(&text, "file=");
    append_path(&text, setup->plugin_path);
    append(&text, ",profile=");
    append(&text, setup->profile->name);
    append(&text, setup->profile->options);
    if (setup->has_instruction_clock)
        append(&text, ",instruction-clock=on");
    append(&text, ",report=");
    append_path(&text, setup->report_path);
    if (setup->node_count > 1) {
        append_number(&text, ",nodes=", setup->node_count);
        append_number(&text, ",ram=", setup->ram_bytes);
        for (unsigned cpu = 0; cpu < setup->cpu_count; cpu++)
            append_number(&text, cpu ? ":" : ",cpu-nodes=", setup->cpu_nodes[cpu]);
    }
    if (more && *more) {
        append(&text, ",");
        append(&text, more);
    }
    return finish(&text);
}
