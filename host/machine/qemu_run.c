#include "host/machine/qemu_run.h"

#include <stdlib.h>
#include <unistd.h>

#include "host/machine/qemu/kvm.h"
#include "host/machine/qemu/qemu.h"
#include "host/pack/image.h"
#include "host/util/log.h"
#include "host/util/quantity.h"
#include "lib/string.h"

#define TCG_CPU_MODEL   "max,la57=off"
#define DEFAULT_MEMORY  (2 * GIB)
#define FIRMWARE_MEMORY (40 * MIB)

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
    struct recording *recording;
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

                recording_annotate(watched->recording, &violation_layout, &message);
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

int qemu_run(const struct machine *machine, const struct session_plan *plan)
{
    struct watched_qemu watched = {.recording = plan->recording};
    struct machine_message description = description_of(machine);

    start(&watched.qemu, machine, plan->job);
    recording_annotate(plan->recording, &machine_layout, &description);

    const struct session_link link = {connect_to(&watched.qemu, machine->transport), watch_qemu,
                                      &watched, NULL};
    enum session_end end = session_run(plan, &link);

    connection_close(link.connection);
    end_qemu(&watched.qemu.process, end);
    record_violations(&watched);
    qemu_close(&watched.qemu);
    return session_exit_status(plan, end);
}
