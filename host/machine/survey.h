/* What a machine offers, from a job that runs no program. */
#pragma once

#include "host/machine/machine.h"
#include "lib/pmu/pebs.h"
#include "lib/pmu/topdown.h"
#include "lib/wire/counters.h"

struct surveyed_cpu {
    struct cpuid_table cpuid;
    struct pmu_caps counters; /* without the stalled ones */
    enum counter_health health;
    u64 stalled;
    struct pebs_caps pebs;
    enum topdown_design topdown;
};

struct survey {
    char *machine;
    enum pmu_kind pmu;
    ARRAY(struct surveyed_cpu) cpus; /* at least one */
    bool knows_regions;              /* and intervals */
    bool tells_of_branches;
    struct branch_setup_message branches;
};

/* Of the CPUs that a job with these settings would get. Exits if the machine does not say. */
struct survey survey_machine(const struct machine *machine, const struct job_message *settings);
void survey_free(struct survey *survey);

/* A kernel from before PEBS, top-down, sampled groups and second registers. */
static inline bool survey_finds_old_kernel(const struct survey *survey)
{
    return survey->cpus.count && survey->cpus.items->pebs.presence == PEBS_UNTOLD;
}

/* NULL if the machine has none of that kind. */
const struct surveyed_cpu *survey_first_of_kind(const struct survey *survey, enum core_kind core);

enum event_support {
    SUPPORT_NONE,       /* the kernel refuses it */
    SUPPORT_UNMODELLED, /* the kernel takes it, and the virtual PMU counts nothing */
    SUPPORT_COUNTED,
};

/* `second` is the value of the event's second register, or 0. */
enum event_support survey_support(const struct survey *survey, enum core_kind core, u64 code,
                                  u64 second);
