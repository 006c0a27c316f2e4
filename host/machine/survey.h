/* What a machine offers, from a job that runs no program. */
#pragma once

#include "host/machine/machine.h"
#include "lib/pmu/caps.h"
#include "lib/wire/counters.h"

struct surveyed_cpu {
    struct cpuid_table cpuid;
    struct pmu_caps counters;
    enum counter_health health;
};

struct survey {
    char *machine;
    enum pmu_kind pmu;
    ARRAY(struct surveyed_cpu) cpus; /* at least one */
};

/* Of the CPUs that a job with these settings would get. Exits if the machine does not say. */
struct survey survey_machine(const struct machine *machine, const struct job_message *settings);
void survey_free(struct survey *survey);
