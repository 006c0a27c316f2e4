#include "host/link/machine.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/link/qemu/installation.h"
#include "host/link/qemu/kvm.h"
#include "host/link/qemu/qemu.h"
#include "host/link/target.h"
#include "host/pack/image.h"
#include "host/util/log.h"
#include "host/util/quantity.h"
#include "host/util/signals.h"
#include "lib/string.h"

#define TCG_CPU_MODEL   "max,la57=off"
#define DEFAULT_MEMORY  (2 * GIB)
#define FIRMWARE_MEMORY (40 * MIB)

static const char *facility_name(unsigned bits)
{
    return bits & FACILITY_PT ? "Intel PT" : bits & FACILITY_IBS ? "IBS" : "counters";
}

/* NULL if KVM will do. */
static char *reason_against_kvm(const struct machine *machine, unsigned needs)
{
    for (size_t i = 0; i < machine->qemu_word_count; i++) {
        const char *word = machine->qemu_words[i];

        if (!strcmp(word, "-plugin") || !strcmp(word, "-icount"))
            return xprintf("KVM has no %s", word);
    }
    char *problem = kvm_problem(false), *reason = NULL;
    unsigned lacking = problem ? 0 : needs & ~kvm_facilities();

    if (problem)
        reason = xprintf("KVM does not work here (%s)", problem);
    else if (lacking)
        reason = xprintf("KVM offers no %s here", facility_name(lacking));
    free(problem);
    return reason;
}

static void choose_automatically(struct machine *machine, unsigned needs)
{
    char *reason = reason_against_kvm(machine, needs);

    if (!reason) {
        machine->kind = MACHINE_KVM;
        log_note("using KVM");
    } else if (needs) {
        machine->kind = MACHINE_VIRTUAL_PMU;
        machine->profile = vpmu_profile_find(needs & FACILITY_IBS ? "amd" : "intel");
        log_note("%s; using the virtual PMU, --machine %s", reason, machine->profile->name);
    } else {
        machine->kind = MACHINE_TCG;
        log_note("%s; using emulation, --machine tcg", reason);
    }
    free(reason);
}

void machine_choose(struct machine *machine, unsigned needs)
{
    if (needs & FACILITY_PT && needs & FACILITY_IBS)
        fail("no processor has both Intel PT and AMD IBS; record them in two runs");
    signals_catch();
    if (machine->kind == MACHINE_BOARD) {
        target_open(machine->target);
        return;
    }
    qemu_installation();
    if (machine->kind == MACHINE_AUTO) {
        choose_automatically(machine, needs);
    } else if (machine->kind == MACHINE_KVM) {
        const char *problem = kvm_problem(true);

        if (problem)
            fail("KVM does not work here (%s); use --machine tcg, intel or amd", problem);
    }
}

/* With a list, the machine reaches as far as the highest CPU in it. */
static unsigned program_cpu_count(const struct job_message *settings)
{
    u64 count = MAX(settings->cpu_count, 1);

    for (size_t i = 0; i < settings->cpu_list.size; i++)
        count = MAX(count, settings->cpu_list.data[i] + 1U);
    if (count >= QEMU_MAX_CPUS)
        fail("--cpus: QEMU has room for %d, and the service CPU", QEMU_MAX_CPUS - 1);
    return (unsigned)count;
}

/* The default doubles until the job takes less than half, so that few sizes get a saved state. */
static u64 memory_for(const struct machine *machine, const struct job *job, u64 image_size)
{
    u64 rings = program_cpu_count(&job->settings) * job->settings.buffer_size;
    u64 least = FIRMWARE_MEMORY + 2 * image_size; /* the firmware copies what it loads */
    u64 wanted = 2 * (least + rings + 2 * job->deferred_size);
    u64 host_memory = (u64)sysconf(_SC_PHYS_PAGES) * (u64)sysconf(_SC_PAGESIZE);
    u64 memory = machine->memory ? machine->memory : DEFAULT_MEMORY;

    while (!machine->memory && memory < wanted && 2 * memory < host_memory)
        memory *= 2;
    if (memory < least)
        fail("--memory %s is too little for this job; it needs %s just to start",
             format_size(memory).text, format_size(least).text);
    u64 unit = machine->node_count * QEMU_NODE_UNIT;

    return (memory + unit - 1) / unit * unit;
}

static struct buffer image_with_job(const struct machine *machine, const struct job *job)
{
    const struct link_setup_message link = {
        .transport = machine->transport, .host_expected = true, .encoding = ENCODING_BINARY};
    struct baked baked = {0};
    struct frame_sink sink = sink_into_baked(&baked);

    bake_message(&baked, &link_setup_layout, &link);
    job_send(job, &sink);
    struct buffer image = image_with_frames(&baked);

    free(baked.frames.data);
    return image;
}

static void start(struct qemu *qemu, const struct machine *machine, const struct job *job)
{
    struct buffer image = image_with_job(machine, job);
    bool uses_kvm = machine->kind == MACHINE_KVM;
    const char *emulated_model = machine->profile ? machine->profile->qemu_cpu : TCG_CPU_MODEL;
    const struct qemu_setup setup = {
        .hardware.uses_kvm = uses_kvm,
        .hardware.cpu_model = uses_kvm ? KVM_CPU_MODEL : emulated_model,
        .hardware.cpu_count = program_cpu_count(&job->settings) + 1,
        .hardware.node_count = (unsigned)machine->node_count,
        .hardware.memory = memory_for(machine, job, image.size),
        .profile = machine->profile,
        .extra_words = machine->qemu_words,
        .extra_count = machine->qemu_word_count,
        .boots_cold = machine->boots_cold,
    };

    qemu_start(qemu, &setup, bytes_of_buffer(&image));
    free(image.data);
}

static struct machine_message description_of(const struct machine *machine)
{
    struct machine_message message = {
        .name = bytes_of_text("tcg"),
        .transport = bytes_of_text(machine->transport == TRANSPORT_WINDOW ? "shm" : "serial"),
    };

    if (machine->profile) {
        message.pmu = PMU_EMULATED;
        message.name = bytes_of_text(machine->profile->name);
    } else if (machine->kind == MACHINE_KVM) {
        message.pmu = kvm_facilities() ? PMU_HARDWARE : PMU_NONE;
        message.name = bytes_of_text("kvm");
    }
    return message;
}

struct watched_qemu {
    struct qemu qemu;
    struct recorder *recorder;
    char line[1024]; /* of the virtual PMU's report, as far as it has come */
    size_t line_size;
};

static void record_violations(struct watched_qemu *watched)
{
    char text[4096];
    ssize_t size;

    while (watched->qemu.violations >= 0 &&
           (size = read(watched->qemu.violations, text, sizeof(text))) > 0) {
        for (ssize_t i = 0; i < size; i++) {
            if (text[i] == '\n') {
                struct violation_message message = {{(u8 *)watched->line, watched->line_size}};

                recorder_annotate(watched->recorder, &violation_layout, &message);
                watched->line_size = 0;
            } else if (watched->line_size < sizeof(watched->line)) {
                watched->line[watched->line_size++] = text[i];
            }
        }
    }
}

static bool watch_qemu(void *context)
{
    struct watched_qemu *watched = context;

    record_violations(watched);
    return qemu_is_alive(&watched->qemu.process);
}

static struct connection *connect_to(const struct qemu *qemu, enum link_transport transport)
{
    const struct connection_options options = {.encoding = ENCODING_BINARY};

    if (transport == TRANSPORT_WINDOW)
        return connection_over_window(qemu->ports.window, &options);
    return connection_over_descriptors(qemu->ports.serial, qemu->ports.serial, &options);
}

static void end_qemu(struct qemu_process *process, enum session_end end)
{
    if (end == SESSION_ENDED) {
        qemu_quit(process);
        return;
    }
    /* A QEMU that is dying can close the serial line before its output. */
    if (end == SESSION_MACHINE_LOST)
        qemu_wait_for_end(process, NS_PER_SECOND);
    char *fate = qemu_kill(process);

    if (end == SESSION_MACHINE_LOST)
        log_note("QEMU stopped before the run ended: %s", fate);
    free(fate);
}

static int run_in_qemu(const struct machine *machine, const struct session_plan *plan)
{
    struct watched_qemu watched = {.recorder = plan->recorder};
    struct machine_message description = description_of(machine);

    start(&watched.qemu, machine, plan->job);
    recorder_annotate(plan->recorder, &machine_layout, &description);

    const struct session_link link = {connect_to(&watched.qemu, machine->transport), watch_qemu,
                                      &watched, NULL};
    enum session_end end = session_run(plan, &link);

    connection_close(link.connection);
    end_qemu(&watched.qemu.process, end);
    record_violations(&watched);
    qemu_close(&watched.qemu);
    return session_exit_status(plan, end);
}

int machine_run(const struct machine *machine, const struct session_plan *plan)
{
    return machine->kind == MACHINE_BOARD ? target_run(plan) : run_in_qemu(machine, plan);
}
