/* What the command must know to start QEMU with the virtual PMU (docs/virtual-pmu.md). */
#pragma once

#include "lib/types.h"

struct vpmu_profile {
    const char *name;     /* as `--machine` and the plugin spell it: "intel:skylake" */
    const char *qemu_cpu; /* the value for QEMU's -cpu */
    const char *options;  /* the plugin's, each after a comma */
};

/* Also takes a bare "intel" or "amd", for that vendor's default. NULL if there is none. */
const struct vpmu_profile *vpmu_profile_find(const char *name);

/* Every name, separated by commas, for a message. The caller frees it. */
char *vpmu_profile_names(void);

struct vpmu_setup {
    const struct vpmu_profile *profile;
    const char *plugin_path;
    const char *report_path; /* gains a line for each violation */
    unsigned cpu_count;      /* all that QEMU has, the service CPU too */
    bool has_instruction_clock;

    /* Nodes are equal consecutive shares of RAM. The rest matters only with two or more. */
    unsigned node_count;
    u64 ram_bytes;
    const unsigned *cpu_nodes; /* cpu_count entries */
};

/* The value for QEMU's -plugin, with the options in $BARETRACE_VPMU added. The caller frees it. */
char *vpmu_plugin_argument(const struct vpmu_setup *setup);
