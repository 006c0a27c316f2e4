#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/cli/command.h"
#include "host/cli/machine_options.h"
#include "host/cli/self_test/checks.h"
#include "host/report/phrases.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/quantity.h"
#include "host/util/resource.h"
#include "host/util/signals.h"
#include "host/util/text.h"

#define ROW            "%-22s "
#define MESSAGE_PREFIX "baretrace: "

extern const struct command record_command;

struct attempt {
    struct trace *trace; /* NULL if no run began */
    char *last_message;
};

/* Each check is a whole `record`, with the machine options that we have parsed already. */
static _Noreturn void become_record(const struct check *check, const char *machine, char *trace)
{
    ARRAY(const char *) words = {0};

    for (const char *const *word = check->words; *word; word++)
        *array_push(&words) = *word;
    if (machine)
        *array_push(&words) = xprintf("--machine=%s", machine);
    *array_push(&words) = xprintf("--output=%s", trace);
    *array_push(&words) = "--quiet";
    *array_push(&words) = resource_path("self-test.elf");
    *array_push(&words) = xprintf("%" PRIu64, check->turns);
    *array_push(&words) = NULL;
    exit(record_command.run(options_parse(&record_command, (char **)words.items)));
}

static char *last_line_of(int file)
{
    struct bytes said = {0};

    map_descriptor(file, &said);
    struct bytes line = {said.data, said.size ? said.size - 1 : 0};
    const u8 *before = line.size ? memrchr(line.data, '\n', line.size) : NULL;
    size_t start = before ? (size_t)(before + 1 - line.data) : 0;

    if (line.size - start >= strlen(MESSAGE_PREFIX) &&
        !memcmp(line.data + start, MESSAGE_PREFIX, strlen(MESSAGE_PREFIX)))
        start += strlen(MESSAGE_PREFIX);

    char *text = line.size ? text_made_safe((struct bytes){line.data + start, line.size - start})
                           : xstrdup("no run began");
    unmap_file(said);
    return text;
}

static void wait_for(pid_t child)
{
    if (child < 0)
        fail("cannot start a check: %m");
    while (waitpid(child, NULL, 0) < 0)
        kill(child, stop_signal());
}

/* The first check speaks for itself, since the user may have to plug something in. */
static struct attempt attempt(const struct check *check, const char *machine)
{
    int messages = memory_file("messages", (struct bytes){0}, 0);
    int trace = memory_file("trace", (struct bytes){0}, 0);
    char *path = xprintf("/proc/self/fd/%d", trace);

    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (check != checks)
            dup2(messages, STDERR_FILENO);
        become_record(check, machine, path);
    }
    wait_for(child);
    exit_if_stopped();

    struct attempt result = {.last_message = last_line_of(messages)};
    if (lseek(trace, 0, SEEK_END) > TRACE_MAGIC_SIZE)
        result.trace = trace_open(path);
    close(trace);
    close(messages);
    free(path);
    return result;
}

static void print_processor(const struct trace *trace)
{
    const struct cpuid_table *cpuid = &trace->cpus[0]->cpuid;
    struct cpu_identity cpu = cpuid_identity(cpuid);
    struct cpu_features features = cpuid_features(cpuid);
    char *brand = text_made_safe(bytes_of_text(cpu.brand));

    printf(ROW "%s (family 0x%x, model 0x%x, stepping %u)%s\n", "Processor", brand, cpu.family,
           cpu.model, cpu.stepping, cpu.in_hypervisor ? ", in a virtual machine" : "");
    printf(ROW "%s%s%s%s%s%s\n", "Features", trace->run.x2apic ? "x2APIC" : "xAPIC",
           features.invariant_tsc ? ", invariant TSC" : "", features.xsave ? ", XSAVE" : "",
           features.nx ? ", NX" : "", features.smep ? ", SMEP" : "", features.smap ? ", SMAP" : "");
    printf(ROW "%.3f MHz\n", "TSC", (double)trace->run.tsc_hz / 1e6);
    printf(ROW "%s\n", "PMU", pmu_kind_names[trace->pmu]);
    free(brand);
}

static void print_machine(const struct trace *trace)
{
    printf(ROW VERSION "\n", "baretrace");
    printf(ROW "%s, over %s\n", "Machine", trace->machine, trace->transport);
    print_processor(trace);
    printf(ROW "%s in %" PRIu64 " node%s\n", "Memory", format_size(trace->run.memory_size).text,
           trace->run.node_count, plural(trace->run.node_count));
    printf(ROW "%s\n\n", "Service CPU", trace->run.has_service_cpu ? "yes" : "no: only one CPU");
}

/* False if the machine took the job and did not deliver. */
static bool print_verdict(const struct check *check, const struct attempt *result)
{
    struct trace *trace = result->trace;
    bool ran = trace && trace->has_exit && trace->has_end;
    bool was_refused = ran ? trace->exit.cause == CAUSE_REFUSED : !trace || !trace->has_run;
    char *found = NULL;
    bool passed = ran && !was_refused && check->passes(check, trace, &found);

    if (ran && was_refused)
        found = text_made_safe(trace->exit.reason);
    printf(ROW "%-7s  %s\n", check->name,
           passed        ? "works"
           : was_refused ? "refused"
                         : "FAILS",
           found ? found : result->last_message);
    free(found);
    return passed || was_refused;
}

static int run_self_test(char **operands)
{
    bool all_deliver = true;
    char *machine = NULL;

    (void)operands;
    signals_catch();
    for (const struct check *check = checks; check->name; check++) {
        struct attempt result = attempt(check, machine);

        if (check == checks) {
            if (!result.trace || !result.trace->cpus[0])
                return EXIT_FAILED;
            print_machine(result.trace);
            if (!target_from_options())
                machine = xstrdup(result.trace->machine);
        }
        all_deliver &= print_verdict(check, &result);
        if (result.trace)
            trace_close(result.trace);
        free(result.last_message);
    }
    free(machine);
    return all_deliver ? 0 : EXIT_FAILURE;
}

const struct command self_test_command = {
    .name = "self-test",
    .summary = "Check that each of a machine's facilities really delivers",
    .usage = "[MACHINE]",
    .description =
        "Runs a tiny program under each timer, the counters, Intel PT and AMD IBS, and checks what "
        "comes back. Paste the output into a bug report. The exit status is 1 if a facility is "
        "accepted and then fails.",
    .example = "baretrace self-test --target /dev/ttyUSB0\n"
               "baretrace self-test --machine amd",
    .groups = {&machine_options, &target_options},
    .run = run_self_test,
};
