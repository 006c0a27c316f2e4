#include "host/machine/qemu_run.h"

#include <stdlib.h>
#include <unistd.h>

#include "host/machine/qemu/pinning.h"
#include "host/machine/qemu/start_watch.h"
#include "host/pack/image.h"
#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/quantity.h"
#include "host/util/signals.h"
#include "lib/string.h"

/*
 * The host's processor as it is, with its counters, its invariant TSC and its caches, by which
 * libraries choose their code. With more address bits, OVMF puts the window above 64 TiB.
 */
#define KVM_CPU_MODEL "host,pmu=on,migratable=off,host-cache-info=on,host-phys-bits-limit=46"

#define KVM_START_LIMIT_NS (12 * NS_PER_SECOND) /* it needs one or two */
#define KVM_NS_PER_CPU     (100 * NS_PER_MS)
#define KVM_PIT_MOST_HZ    5000 /* KVM stretches shorter periods, and does not say so */

#define TCG_CPU_MODEL   "max,la57=off"
#define DEFAULT_MEMORY  (2 * GIB)
#define FIRMWARE_MEMORY (40 * MIB)

struct run {
    const struct machine *machine;
    const struct session_plan *plan;
    u64 deadline; /* for a start under KVM, by monotonic_ns(); or 0 */
    struct qemu qemu;
    struct pinning pinning;
    char line[1024]; /* of the virtual PMU's report, as far as it has come */
    size_t line_size;
};

/* Red Hat builds its QEMU so. */
static bool qemu_lacks_ivshmem;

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

static struct buffer image_with_job(enum link_transport transport, const struct job *job)
{
    const struct link_setup_message link = {
        .transport = transport, .host_expected = true, .encoding = ENCODING_BINARY};
    struct baked baked = {0};
    struct frame_sink sink = sink_into_baked(&baked);

    bake_message(&baked, &link_setup_layout, &link);
    job_send(job, &sink);
    struct buffer image = image_with_frames(&baked);

    free(baked.frames.data);
    return image;
}

static enum link_transport transport_of(const struct machine *machine)
{
    return qemu_lacks_ivshmem ? TRANSPORT_SERIAL : machine->transport;
}

static char *try_launching(struct run *run)
{
    const struct machine *machine = run->machine;
    const struct job *job = run->plan->job;
    struct buffer image = image_with_job(transport_of(machine), job);
    bool uses_kvm = machine->kind == MACHINE_KVM;
    const char *emulated_model = machine->profile ? machine->profile->qemu_cpu : TCG_CPU_MODEL;
    const struct qemu_setup setup = {
        .hardware.uses_kvm = uses_kvm,
        .hardware.has_window = !qemu_lacks_ivshmem,
        .hardware.cpu_model = uses_kvm ? KVM_CPU_MODEL : emulated_model,
        .hardware.cpu_count = program_cpu_count(&job->settings) + 1,
        .hardware.node_count = (unsigned)machine->node_count,
        .hardware.memory = memory_for(machine, job, image.size),
        .profile = machine->profile,
        .has_instruction_clock = job->settings.deterministic,
        .extra_words = machine->qemu_words,
        .extra_count = machine->qemu_word_count,
        .boots_cold = machine->boots_cold,
        .deadline = run->deadline,
    };
    char *problem = qemu_start(&run->qemu, &setup, bytes_of_buffer(&image));

    free(image.data);
    if (!problem && uses_kvm && !machine->is_trial)
        pinning_begin(&run->pinning, &run->qemu.process, setup.hardware.cpu_count);
    return problem;
}

/* NULL once QEMU runs, or else why it does not. */
static char *launch(struct run *run)
{
    char *problem = try_launching(run);

    if (!problem || qemu_lacks_ivshmem || !strstr(problem, "ivshmem"))
        return problem;
    free(problem);
    qemu_lacks_ivshmem = true;
    return try_launching(run);
}

/* With -S, QEMU waits for a debugger. */
static bool starts_briskly(const struct machine *machine)
{
    return machine->kind == MACHINE_KVM && !machine_has_qemu_word(machine, "-S");
}

static u64 start_limit(const struct machine *machine, const struct job_message *settings)
{
    return starts_briskly(machine)
               ? KVM_START_LIMIT_NS + program_cpu_count(settings) * KVM_NS_PER_CPU
               : session_start_limit(settings);
}

static void check_timer(const struct machine *machine, const struct job_message *settings)
{
    if (machine->kind == MACHINE_KVM && settings->timer_source == TIMER_PIT &&
        settings->frequency > KVM_PIT_MOST_HZ)
        fail("--timer pit: KVM's PIT ticks at most %d times a second; lower -F, or leave out "
             "--timer",
             KVM_PIT_MOST_HZ);
}

static void record_note(const struct run *run, enum note_kind kind, u64 value, const char *text)
{
    recording_annotate(run->plan->recording, &note_layout,
                       &(struct note_message){kind, value, bytes_of_text(text)});
}

static void record_pinning(const struct run *run)
{
    const struct host_cpus *cpus = &run->pinning.cpus;

    for (unsigned cpu = 0; cpu + 1 < cpus->count; cpu++) {
        char *key = xprintf("host_cpu_of_cpu_%u", cpu);

        record_note(run, NOTE_STATISTIC, cpus->numbers[cpu], key);
        free(key);
    }
    if (run->pinning.warning)
        record_note(run, NOTE_WARNING, 0, run->pinning.warning);
}

static void record_machine(const struct run *run, enum link_transport transport)
{
    static bool has_told_of_uart;
    const struct machine *machine = run->machine;
    struct machine_message message = {
        .name = bytes_of_text("tcg"),
        .transport = bytes_of_text(transport == TRANSPORT_WINDOW ? "shm" : "serial"),
    };

    if (machine->profile) {
        message.pmu = PMU_EMULATED;
        message.name = bytes_of_text(machine->profile->name);
    } else if (machine->kind == MACHINE_KVM) {
        message.pmu = machine->kvm_facilities ? PMU_HARDWARE : PMU_NONE;
        message.name = bytes_of_text("kvm");
    }
    recording_annotate(run->plan->recording, &machine_layout, &message);
    record_pinning(run);
    if (transport_of(machine) != machine->transport && !machine->is_trial && !has_told_of_uart) {
        log_note("this QEMU has no ivshmem; using the UART, --transport serial");
        has_told_of_uart = true;
    }
}

static void record_violations(struct run *run)
{
    char text[4096];

    while (run->qemu.violations >= 0) {
        ssize_t size = read(run->qemu.violations, text, sizeof(text));

        if (size <= 0)
            return;
        for (ssize_t i = 0; i < size; i++) {
            if (text[i] == '\n') {
                struct violation_message message = {{(u8 *)run->line, run->line_size}};

                recording_annotate(run->plan->recording, &violation_layout, &message);
                run->line_size = 0;
            } else if (run->line_size < sizeof(run->line)) {
                run->line[run->line_size++] = text[i];
            }
        }
    }
}

static bool is_overdue(const struct run *run)
{
    return run->machine->is_trial && qemu_is_overdue(&run->qemu.process);
}

static bool watch_qemu(void *context)
{
    struct run *run = context;

    record_violations(run);
    return qemu_is_alive(&run->qemu.process) && !is_overdue(run);
}

/* Returns what has become of a machine that was lost, or else NULL. */
static char *end_qemu(struct run *run, enum session_end end)
{
    struct qemu_process *process = &run->qemu.process;
    bool has_hung = end == SESSION_MACHINE_LOST && is_overdue(run);

    if (end == SESSION_ENDED) {
        qemu_quit(process);
        return NULL;
    }
    /* A QEMU that is dying can close the serial line before its output. */
    if (end == SESSION_MACHINE_LOST && !has_hung)
        qemu_wait_for_end(process, NS_PER_SECOND);
    char *fate = qemu_kill(process);

    if (end == SESSION_MACHINE_LOST && !has_hung)
        return fate;
    free(fate);
    return has_hung ? xstrdup("it hung in an empty job") : NULL;
}

static struct qemu_result converse(struct run *run, const struct start *start)
{
    record_machine(run, start->transport);

    enum session_end end =
        session_run(run->plan, &(struct session_link){start->connection, watch_qemu, run, NULL});

    connection_close(start->connection);
    char *problem = end_qemu(run, end);

    record_violations(run);
    return (struct qemu_result){session_exit_status(run->plan, end), problem, .has_started = true};
}

static struct qemu_result result_of_failed(const struct run *run, const struct start *start)
{
    bool has_timed_out = start->end == START_HUNG && run->plan->job->settings.timeout &&
                         !starts_briskly(run->machine);

    if (start->end == START_STOPPED) {
        free(start->cause);
        return (struct qemu_result){.status = EXIT_SIGNAL_BASE + stop_signal()};
    }
    return (struct qemu_result){has_timed_out ? EXIT_TIMED_OUT : EXIT_FAILED, start->cause,
                                .qemu_has_failed = start->end == START_QEMU_FAILED};
}

struct qemu_result qemu_run(const struct machine *machine, const struct session_plan *plan)
{
    u64 limit = start_limit(machine, &plan->job->settings);
    struct run run = {.machine = machine, .plan = plan};

    check_timer(machine, &plan->job->settings);
    if (starts_briskly(machine))
        run.deadline = monotonic_ns() + limit;

    char *problem = launch(&run);
    if (problem)
        return (struct qemu_result){EXIT_FAILED, problem,
                                    .qemu_has_failed = monotonic_ns() < run.deadline};

    /* Under emulation, the time that it takes to save a machine does not count. */
    if (!run.deadline)
        run.qemu.process.deadline = monotonic_ns() + limit;

    struct start start = start_watch(&run.qemu, transport_of(machine));
    struct qemu_result result =
        start.end == START_SUCCEEDED ? converse(&run, &start) : result_of_failed(&run, &start);

    pinning_end(&run.pinning);
    qemu_close(&run.qemu);
    return result;
}
