#include "host/cli/program_options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "host/cli/control_options.h"
#include "host/cli/file_options.h"
#include "host/cli/repeat_options.h"
#include "host/pack/files.h"
#include "host/pack/program.h"
#include "host/util/log.h"
#include "lib/wire/trace.h"

#define LONGEST_TIMEOUT_NS (NS_PER_SECOND * 3600 * 24 * 365)

static struct job_message settings = {.cpu_count = 1};
static struct word_list files, variables;
static bool huge_pages, prefault;

static unsigned long take_cpu_number(const struct option_use *use, const char **text)
{
    char *end;
    unsigned long cpu = strtoul(*text, &end, 10);

    if (!isdigit((u8) * *text) || !strchr(",-", *end))
        option_fail(use, "expected a count, or a list such as 0,2,4-7");
    if (cpu >= MAX_CPUS)
        option_fail(use, "the highest CPU is %d", MAX_CPUS - 1);
    *text = end;
    return cpu;
}

static void take_cpu_list(const struct option_use *use)
{
    static u8 list[MAX_CPUS];
    size_t count = 0;

    for (const char *next = use->value; *next; next += *next == ',') {
        unsigned long first = take_cpu_number(use, &next), last = first;

        if (*next == '-') {
            next++;
            last = take_cpu_number(use, &next);
        }
        if (last < first)
            option_fail(use, "the range %lu-%lu runs backwards", first, last);
        for (unsigned long cpu = first; cpu <= last; cpu++) {
            if (memchr(list, (int)cpu, count))
                option_fail(use, "CPU %lu is named twice", cpu);
            list[count++] = (u8)cpu;
        }
    }
    settings.cpu_list = (struct bytes){list, count};
    settings.cpu_count = count;
}

static void take_cpus(const struct option_use *use)
{
    settings.cpu_list = (struct bytes){0};
    if (strpbrk(use->value, ",-"))
        take_cpu_list(use);
    else
        take_number(use);
}

static const struct option_spec run_specs[] = {
    {"cpus", 0, "N", "the program's CPUs: a count (default 1), or a list such as 0,2,4-7 or 3,",
     take_cpus, .target = &settings.cpu_count, .min = 1, .max = MAX_CPUS},
    {"timeout", 0, "SECONDS", "show where the program is after this long, and stop it",
     take_seconds, .target = &settings.timeout, .max = LONGEST_TIMEOUT_NS},
    {0},
};

const struct option_group run_options = {"Run", run_specs, NULL};

static const struct option_spec program_specs[] = {
    {"file", 0, "PATH", "give the program this file or folder too; can be repeated", take_word,
     .target = &files},
    {"env", 0, "NAME[=VALUE]",
     "set a variable for the program alone; an image holds only those named; can be repeated",
     take_word, .target = &variables},
    {"seed", 0, "N", "the seed of the random bytes that the program gets (default 0)", take_number,
     .target = &settings.seed},
    {"huge-pages", 0, NULL, "back anonymous memory with 2 MiB pages", take_flag,
     .target = &huge_pages},
    {"prefault", 0, NULL, "back memory when it is mapped, and not at its first touch", take_flag,
     .target = &prefault},
    {0},
};

const struct option_group program_options = {"Program", program_specs, NULL};

u64 timeout_from_options(void)
{
    return settings.timeout;
}

static void set_variable(struct job *job, const char *word)
{
    const char *equals = strchr(word, '=');
    char *name = xprintf("%.*s", (int)strcspn(word, "="), word);
    const char *value = equals ? equals + 1 : getenv(name);

    if (!*name)
        fail("--env %s: expected NAME or NAME=VALUE", word);
    if (!value)
        fail("--env %s: that variable is not set; write %s=VALUE", name, name);
    if (!equals && job->settings.has_host && !option_given("clear-env"))
        fail("--env %s has no effect: the program gets the whole environment; leave it out", name);
    job_set_variable(job, name, value);
    free(name);
}

struct job *job_from_options(char **command, bool has_host)
{
    settings.huge_pages = huge_pages;
    settings.prefault = prefault;
    struct job *job = job_new(has_host, settings);

    if (!command[0]) {
        for (const struct option_spec *spec = program_specs; spec->name; spec++)
            option_reject(spec->name, "without a program");
        return job;
    }
    repeat_add_to_job(job);
    for (size_t i = 0; i < variables.words.count; i++)
        set_variable(job, variables.words.items[i]);
    for (size_t i = 0; i < files.words.count; i++)
        job_pack_tree(job, files.words.items[i]);
    if (has_host)
        file_options_add_to_job(job);
    control_add_to_job(job);
    job_set_program(job, command);
    return job;
}
