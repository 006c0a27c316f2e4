#include "host/machine/survey.h"

#include <stdlib.h>

#include "host/util/log.h"
#include "host/vpmu/query.h"
#include "lib/pmu/placement.h"
#include "lib/pmu/second_register.h"

#define LEAF_SIGNATURE 0x1

static void note_health(void *health, const struct frame *frame)
{
    struct counter_health_message message;

    if (message_decode(&counter_health_layout, frame, &message) && message.cpu < MAX_CPUS &&
        message.health <= COUNTERS_INTERRUPT)
        ((struct counter_health_message *)health)[message.cpu] = message;
}

static struct survey survey_of(const struct trace *trace,
                               const struct counter_health_message *health)
{
    struct survey survey = {.machine = xstrdup(trace->machine),
                            .pmu = trace->pmu,
                            .knows_regions = health[0].knows_regions,
                            .tells_of_branches = trace->frames_of_type[MSG_BRANCH_SETUP],
                            .branches = trace->branch_setup};

    for (size_t i = 0; i < MAX_CPUS && trace->cpus[i]; i++) {
        const struct cpuid_table *cpuid = &trace->cpus[i]->cpuid;
        struct surveyed_cpu *cpu = array_push(&survey.cpus);

        *cpu = (struct surveyed_cpu){.cpuid = *cpuid,
                                     .counters = pmu_caps_of(cpuid),
                                     .health = (enum counter_health)health[i].health,
                                     .stalled = health[i].stalled};
        pmu_leave_out(&cpu->counters, cpu->stalled);
        if (cpu->health != COUNTERS_ABSENT)
            cpu->topdown = topdown_design_of(&cpu->counters, health[i].capabilities);
        if (health[i].tells_of_pebs)
            cpu->pebs = pebs_caps_of(&cpu->counters, health[i].capabilities, health[i].misc_enable);
    }
    return survey;
}

struct survey survey_machine(const struct machine *machine, const struct job_message *settings)
{
    struct counter_health_message health[MAX_CPUS] = {0};
    struct job *job = job_new(true, (struct job_message){.cpu_count = settings->cpu_count,
                                                         .cpu_list = settings->cpu_list,
                                                         .timeout = settings->timeout});
    struct session_plan plan = {.job = job, .on_frame = note_health, .context = health};
    int status;

    bake_message(&job->messages, &counter_setup_layout, &(struct counter_setup_message){0});
    do {
        plan.recording = recording_open(NULL);
        status = machine_run(machine, &plan);
    } while (machine_calls_for_rerun(plan.recording));

    struct survey survey = survey_of(recording_trace(plan.recording), health);

    recording_finish(plan.recording, NULL, SUMMARY_PROBLEMS);
    job_free(job);
    if (status)
        exit(status);
    if (!survey.cpus.count)
        fail("the machine did not describe its processor; check that it runs this baretrace");
    return survey;
}

void survey_free(struct survey *survey)
{
    free(survey->machine);
    free(survey->cpus.items);
}

const struct surveyed_cpu *survey_first_of_kind(const struct survey *survey, enum core_kind core)
{
    for (size_t i = 0; i < survey->cpus.count; i++) {
        if (survey->cpus.items[i].counters.core == core)
            return &survey->cpus.items[i];
    }
    return NULL;
}

enum event_support survey_support(const struct survey *survey, enum core_kind core, u64 code,
                                  u64 second)
{
    const struct surveyed_cpu *cpu = survey_first_of_kind(survey, core);

    if (!cpu || cpu->health == COUNTERS_ABSENT)
        return SUPPORT_NONE;
    code = second_register_complete(cpu->counters.rules, code, second);
    if (!pmu_counters_for(&cpu->counters, code) ||
        !second_register_suits(cpu->counters.rules, code, second))
        return SUPPORT_NONE;

    u32 signature = cpuid_get(&cpu->cpuid, LEAF_SIGNATURE, 0).eax;

    return survey->pmu != PMU_EMULATED ||
                   vpmu_counts_code(signature, core == CORE_EFFICIENT, code, second)
               ? SUPPORT_COUNTED
               : SUPPORT_UNMODELLED;
}
