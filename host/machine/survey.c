#include "host/machine/survey.h"

#include <stdlib.h>

#include "host/util/log.h"

static void note_health(void *health, const struct frame *frame)
{
    struct counter_health_message message;

    if (message_decode(&counter_health_layout, frame, &message) && message.cpu < MAX_CPUS &&
        message.health <= COUNTERS_INTERRUPT)
        ((u8 *)health)[message.cpu] = (u8)message.health;
}

static struct survey survey_of(const struct trace *trace, const u8 *health)
{
    struct survey survey = {.machine = xstrdup(trace->machine), .pmu = trace->pmu};

    for (size_t i = 0; i < MAX_CPUS && trace->cpus[i]; i++) {
        const struct cpuid_table *cpuid = &trace->cpus[i]->cpuid;

        *array_push(&survey.cpus) =
            (struct surveyed_cpu){*cpuid, pmu_caps_of(cpuid), (enum counter_health)health[i]};
    }
    return survey;
}

struct survey survey_machine(const struct machine *machine, const struct job_message *settings)
{
    u8 health[MAX_CPUS] = {0};
    struct job *job = job_new(true, (struct job_message){.cpu_count = settings->cpu_count,
                                                         .cpu_list = settings->cpu_list,
                                                         .timeout = settings->timeout});
    const struct session_plan plan = {
        .job = job, .recording = recording_open(NULL), .on_frame = note_health, .context = health};

    bake_message(&job->messages, &counter_setup_layout, &(struct counter_setup_message){0});
    int status = machine_run(machine, &plan);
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
