#include "host/machine/kvm_verdict.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/machine/qemu/installation.h"
#include "host/machine/qemu_run.h"
#include "host/util/cache.h"
#include "host/util/progress.h"
#include "host/util/signals.h"
#include "lib/pmu/pebs.h"
#include "lib/pt.h"
#include "lib/string.h"
#include "lib/wire/counters.h"

#define KVM_DEVICE      "/dev/kvm"
#define CACHE_KIND      "kvm-verdict"
#define TRIAL_MEMORY    (256 * MIB)
#define TRIAL_FREQUENCY 999

/* Joining the group that owns the device, or loading the module, calls for a new trial too. */
static struct content_hash key_of_this_boot(void)
{
    struct {
        struct content_hash installation;
        int access_error;
        char boot_id[48];
    } key = {qemu_installation()->identity, access(KVM_DEVICE, R_OK | W_OK) ? errno : 0, ""};
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");

    if (file && !fgets(key.boot_id, sizeof(key.boot_id), file))
        key.boot_id[0] = '\0';
    if (file)
        fclose(file);
    return content_hash((struct bytes){(const u8 *)&key, sizeof(key)});
}

static bool recall(struct kvm_verdict *verdict)
{
    struct bytes known;

    if (!cache_read(CACHE_KIND, key_of_this_boot(), &known))
        return false;

    bool fits = known.size == sizeof(*verdict);
    if (fits)
        memcpy(verdict, known.data, sizeof(*verdict));
    cache_release(known);
    return fits;
}

static void remember(const struct kvm_verdict *verdict)
{
    cache_write(CACHE_KIND, key_of_this_boot(),
                (struct bytes){(const u8 *)verdict, sizeof(*verdict)});
}

static void set_problem(struct kvm_verdict *verdict, const char *problem)
{
    snprintf(verdict->problem, sizeof(verdict->problem), "%s", problem);
}

static void note_health(void *health, const struct frame *frame)
{
    if (frame->type == MSG_COUNTER_HEALTH)
        message_decode(&counter_health_layout, frame, health);
}

/* Under nested virtualisation CPUID can list counters that do not count, so the kernel decides. */
static u8 counter_facilities(const struct trace_cpu *cpu,
                             const struct counter_health_message *health)
{
    struct pmu_caps caps = pmu_caps_of(&cpu->cpuid);
    struct pebs_caps pebs = pebs_caps_of(&caps, health->capabilities, health->misc_enable);

    if (health->health == COUNTERS_ABSENT)
        return 0;
    if (health->health != COUNTERS_INTERRUPT || pebs.presence != PEBS_PRESENT)
        return FACILITY_COUNTERS;
    return FACILITY_COUNTERS | FACILITY_PRECISE |
           (pebs.has_addresses && pebs_timed_load_code(caps.pebs_design) ? FACILITY_ACCESSES : 0);
}

/* The kernel takes these two as its source only after their NMIs have reached its handler. */
static bool took_timer_nmis(const struct trace *trace)
{
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        const char *source = trace->events[i].present ? trace->events[i].source : NULL;

        if (source && (!strcmp(source, "HPET NMI") || !strcmp(source, "PIT NMI")))
            return true;
    }
    return false;
}

static void judge(struct kvm_verdict *verdict, const struct trace *trace,
                  const struct counter_health_message *health)
{
    const struct trace_cpu *cpu = trace->cpus[0];

    if (!cpu || !trace->has_end || !trace->has_exit || trace->exit.cause != CAUSE_EXITED) {
        set_problem(verdict, trace->has_panic ? "the kernel panicked" : "an empty job failed");
        return;
    }
    verdict->runs_kernel = true;
    verdict->facilities = counter_facilities(cpu, health);
    if (pt_caps_of(&cpu->cpuid).present)
        verdict->facilities |= FACILITY_PT;
    if (cpu->ibs.op)
        verdict->facilities |= FACILITY_IBS | FACILITY_PRECISE | FACILITY_ACCESSES;
    if (trace->branch_setup.design != LBR_NONE)
        verdict->facilities |= FACILITY_BRANCHES;
    if (!took_timer_nmis(trace))
        set_problem(verdict, "no timer's NMI arrives");
}

static struct kvm_verdict run_trial(bool *is_news)
{
    const struct machine machine = {.kind = MACHINE_KVM,
                                    .memory = TRIAL_MEMORY,
                                    .node_count = 1,
                                    .transport = TRANSPORT_WINDOW,
                                    .is_trial = true};
    struct kvm_verdict verdict = {0};
    struct counter_health_message health = {0};
    struct job *job =
        job_new(true, (struct job_message){.cpu_count = 1, .frequency = TRIAL_FREQUENCY});
    const struct session_plan plan = {
        .job = job, .recording = recording_open(NULL), .on_frame = note_health, .context = &health};

    bake_message(&job->messages, &counter_setup_layout, &(struct counter_setup_message){0});
    struct qemu_result result = qemu_run(&machine, &plan);

    exit_if_stopped();
    if (result.problem)
        set_problem(&verdict, result.problem);
    else
        judge(&verdict, recording_trace(plan.recording), &health);
    *is_news = verdict.problem[0] && !result.qemu_has_failed;
    recording_finish(plan.recording, NULL, SUMMARY_PROBLEMS);
    free(result.problem);
    job_free(job);
    return verdict;
}

struct kvm_verdict kvm_verdict(bool distrusts_failure, bool *is_news)
{
    struct kvm_verdict verdict;

    *is_news = false;
    if (!recall(&verdict) || (verdict.problem[0] && distrusts_failure)) {
        PROGRESS_STEP("trying KVM");

        verdict = run_trial(is_news);
        remember(&verdict);
    }
    return verdict;
}

void kvm_remember_failure(const char *problem)
{
    struct kvm_verdict verdict = {0};

    set_problem(&verdict, problem);
    remember(&verdict);
}
