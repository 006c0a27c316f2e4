#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "host/cli/command.h"
#include "host/cli/machine_options.h"
#include "host/cli/self_test/attempt.h"
#include "host/cli/self_test/checks.h"
#include "host/cli/self_test/report_file.h"
#include "host/cli/self_test/stick.h"
#include "host/report/phrases.h"
#include "host/util/log.h"
#include "host/util/quantity.h"
#include "host/util/resource.h"
#include "host/util/signals.h"
#include "host/util/text.h"

#define ROW                "%-22s "
#define LONGEST_TIMEOUT_NS (NS_PER_SECOND * 3600 * 24)

extern const struct command record_command;

static const char *output, *stick;
static bool to_stick;
static u64 timeout;

static const struct option_spec self_test_specs[] = {
    {"output", 'o', "FILE",
     "also write a file for a bug report: the results, alarms, CPUID, ACPI tables and memory map",
     take_text, .target = &output},
    {"timeout", 0, "SECONDS", "fail a check that takes longer, or whose board does not answer",
     take_seconds, .target = &timeout, .max = LONGEST_TIMEOUT_NS},
    {"to-stick", 0, NULL, "run nothing here: write -o OUT.img, a stick that tests the PC it boots",
     take_flag, .target = &to_stick},
    {"from", 0, "STICK", "judge what that stick has brought back: its device, image or folder",
     take_text, .target = &stick},
    {0},
};

static const struct option_group self_test_options = {"Options", self_test_specs, NULL};

static char *machine_name; /* what `auto` has chosen for the first check */
static struct buffer results, messages;

/* Each check is a whole `record`, with the machine options that we have parsed already. */
static char **parse_as_record(const struct check *check, const char *path)
{
    ARRAY(const char *) words = {0};

    if (timeout)
        *array_push(&words) = xprintf("--timeout=%.9f", (double)timeout / NS_PER_SECOND);
    for (const char *const *word = check->words; *word; word++)
        *array_push(&words) = *word;
    if (machine_name)
        *array_push(&words) = xprintf("--machine=%s", machine_name);
    *array_push(&words) = xprintf("--output=%s", path);
    *array_push(&words) = "--quiet";
    *array_push(&words) = resource_path("self-test.elf");
    *array_push(&words) = xprintf("%" PRIu64, check->turns);
    *array_push(&words) = NULL;
    return options_parse(&record_command, (char **)words.items);
}

static int run_check(const void *check, const char *path)
{
    if (stick)
        return stick_test_take_check(check, path);
    return record_command.run(parse_as_record(check, path));
}

static int take_inventory(const void *check, const char *path)
{
    if (stick)
        return stick_test_take_check(NULL, path);
    parse_as_record(check, path);

    const struct machine *machine = machine_from_options(0);
    const struct job_message settings = {.cpu_count = machine_cpus_of_each_kind(machine),
                                         .timeout = timeout,
                                         .sends_inventory = true};
    const struct session_plan plan = {.job = job_new(true, settings),
                                      .recording = recording_open(path)};
    int status = machine_run(machine, &plan);

    return recording_finish(plan.recording, NULL, SUMMARY_PROBLEMS) ? status : EXIT_FAILED;
}

PRINTF_LIKE(1, 2) static void say(const char *format, ...)
{
    char *text;
    va_list values;

    va_start(values, format);
    if (vasprintf(&text, format, values) < 0)
        fail("out of memory");
    va_end(values);
    buffer_append(&results, text, strlen(text));
    if (!output || strcmp(output, "-") != 0)
        fputs(text, stdout);
    free(text);
}

static void keep_messages(const struct attempt *attempt)
{
    buffer_append(&messages, attempt->messages, strlen(attempt->messages));
}

static void print_processor(const struct trace *trace)
{
    const struct cpuid_table *cpuid = &trace->cpus[0]->cpuid;
    struct cpu_identity cpu = cpuid_identity(cpuid);
    struct cpu_features features = cpuid_features(cpuid);
    char *brand = text_made_safe(bytes_of_text(cpu.brand));

    say(ROW "%s (family 0x%x, model 0x%x, stepping %u)%s\n", "Processor", brand, cpu.family,
        cpu.model, cpu.stepping, cpu.in_hypervisor ? ", in a virtual machine" : "");
    say(ROW "%s%s%s%s%s%s\n", "Features", trace->run.x2apic ? "x2APIC" : "xAPIC",
        features.invariant_tsc ? ", invariant TSC" : "", features.xsave ? ", XSAVE" : "",
        features.nx ? ", NX" : "", features.smep ? ", SMEP" : "", features.smap ? ", SMAP" : "");
    say(ROW "%.3f MHz\n", "TSC", (double)trace->run.tsc_hz / 1e6);
    say(ROW "%s\n", "PMU", pmu_kind_names[trace->pmu]);
    free(brand);
}

static void print_machine(const struct trace *trace)
{
    say(ROW "%s, over %s\n", "Machine", trace->machine, trace->transport);
    print_processor(trace);
    say(ROW "%s in %" PRIu64 " node%s\n", "Memory", format_size(trace->run.memory_size).text,
        trace->run.node_count, plural(trace->run.node_count));
    say(ROW "%s\n\n", "Service CPU", trace->run.has_service_cpu ? "yes" : "no: only one CPU");
}

enum verdict {
    VERDICT_WORKS,
    VERDICT_REFUSED,
    VERDICT_FAILS,
};

static const char *const verdict_names[] = {"works", "refused", "FAILS"};

/* `found` gets a phrase, which the caller frees. */
static enum verdict judge(const struct check *check, const struct attempt *result, char **found)
{
    struct trace *trace = result->trace;

    if (!trace || !trace->has_exit || !trace->has_end) {
        *found = attempt_last_message(result);
        return result->was_answered && !trace ? VERDICT_REFUSED : VERDICT_FAILS;
    }
    if (trace->exit.cause == CAUSE_REFUSED) {
        *found = text_made_safe(trace->exit.reason);
        return VERDICT_REFUSED;
    }
    if (trace->exit.cause == CAUSE_TIMED_OUT && check->turns != UNTIL_TIMEOUT) {
        *found = xprintf("it had not ended after %s", format_duration(timeout).text);
        return VERDICT_FAILS;
    }
    return check->passes(check, trace, found) ? VERDICT_WORKS : VERDICT_FAILS;
}

/* False if the machine did not deliver, and had not refused. */
static bool print_verdict(const struct check *check, const struct attempt *result)
{
    char *found = NULL;
    enum verdict verdict = judge(check, result, &found);

    say(ROW "%-7s  %s\n", check->name, verdict_names[verdict], found);
    if (verdict == VERDICT_FAILS || check == checks)
        keep_messages(result);
    free(found);
    return verdict != VERDICT_FAILS;
}

/* It speaks aloud, since the user may have to plug something in. Returns the status so far. */
static int run_first_check(void)
{
    struct attempt result = attempt_run(run_check, checks, true);
    bool has_machine = result.trace && result.trace->cpus[0];

    say(ROW VERSION "\n", "baretrace");
    if (has_machine)
        print_machine(result.trace);
    if (has_machine && !target_from_options())
        machine_name = xstrdup(result.trace->machine);

    int status = print_verdict(checks, &result) ? 0 : EXIT_FAILURE;

    attempt_free(&result);
    return has_machine ? status : EXIT_FAILED;
}

static bool run_other_checks(void)
{
    bool all_deliver = true;

    for (const struct check *check = checks + 1; check->name && !stop_signal(); check++) {
        struct attempt result = attempt_run(run_check, check, false);

        if (stop_signal()) {
            say(ROW "stopped by the user\n", check->name);
            keep_messages(&result);
        } else {
            all_deliver &= print_verdict(check, &result);
        }
        attempt_free(&result);
    }
    return all_deliver;
}

static void write_report(const struct attempt *inventory)
{
    if (inventory->messages && !(inventory->trace && inventory->trace->has_end))
        keep_messages(inventory);
    buffer_append(&results, "", 1);
    buffer_append(&messages, "", 1);
    fflush(stdout);
    report_file_write(output,
                      &(struct self_test_report){
                          .results = (const char *)results.data,
                          .messages = (const char *)messages.data,
                          .inventory = inventory->trace,
                          .console = target_from_options() ? target_from_options()->name : NULL,
                      });
}

/* A stick's PC is not ours to choose or to stop. */
static void reject_machine_options(const char *when)
{
    for (size_t i = 0; option_given_at(i); i++) {
        const struct option_spec *spec = option_given_at(i)->spec;

        if (spec->target != &output && spec->target != (to_stick ? (void *)&to_stick : &stick))
            option_reject(spec->name, when);
    }
}

static int run_self_test(char **operands)
{
    struct attempt inventory = {0};

    (void)operands;
    if (to_stick) {
        reject_machine_options("with --to-stick");
        stick_test_write(output);
        return 0;
    }
    if (stick) {
        reject_machine_options("with --from");
        stick_test_open(stick);
    }
    if (output)
        report_file_check(output);
    signals_catch();

    int status = run_first_check();

    /* Ahead of the checks that could hang a board. */
    if (output && status != EXIT_FAILED && !stop_signal())
        inventory = attempt_run(take_inventory, checks, false);
    if (status != EXIT_FAILED && !run_other_checks())
        status = EXIT_FAILURE;
    if (output)
        write_report(&inventory);
    attempt_free(&inventory);
    return stop_signal() ? EXIT_SIGNAL_BASE + stop_signal() : status;
}

const struct command self_test_command = {
    .name = "self-test",
    .summary = "Check that each of a machine's facilities really delivers",
    .usage = "[-o FILE] [--timeout SECONDS] [MACHINE | --to-stick | --from STICK]",
    .description =
        "Runs a tiny program under each timer, the counters, PEBS, Intel PT and AMD IBS, and "
        "checks what "
        "comes back. Attach the file of -o to a bug report: it is text, and holds no serial "
        "number or licence key. The exit status is 1 if a facility is accepted and then fails.",
    .example = "baretrace self-test --target /dev/ttyUSB0 -o board.txt\n"
               "baretrace self-test --to-stick -o stick.img\n"
               "baretrace self-test --from /media/me/BARETRACE -o pc.txt\n"
               "baretrace self-test --machine amd",
    .groups = {&self_test_options, &machine_options, &target_options},
    .run = run_self_test,
};
