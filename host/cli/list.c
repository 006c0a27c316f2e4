#include "host/cli/command.h"
#include "host/cli/machine_options.h"
#include "host/cli/offer.h"
#include "host/util/log.h"

static int run_list(char **operands)
{
    const char *word = operands[0];
    struct job *job = job_from_options((char *[]){NULL}, true);
    const struct machine *machine = machine_from_options(FACILITY_COUNTERS);

    if (!option_given("cpus"))
        job->settings.cpu_count = machine_cpus_of_each_kind(machine);

    struct survey survey = survey_machine(machine, &job->settings);

    if (!word)
        offer_print_facilities(&survey);
    if (!offer_print_events(&survey, word ? word : ""))
        log_note("no event of this machine has \"%s\" in its name", word);
    survey_free(&survey);
    job_free(job);
    return 0;
}

const struct command list_command = {
    .name = "list",
    .summary = "Show a machine's facilities and events",
    .usage = "[MACHINE] [WORD]",
    .description =
        "Starts the machine, or asks the board, and prints its processor, its counters and "
        "tracing facilities, and the events that -e takes there. With WORD, it prints only the "
        "events that have it in their names.",
    .example = "baretrace list --machine amd:zen4\n"
               "baretrace list --target /dev/ttyUSB0 tlb",
    .groups = {&run_options, &machine_options, &target_options},
    .max_operands = 1,
    .run = run_list,
};
