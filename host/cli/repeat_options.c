#include "host/cli/repeat_options.h"

#include <stdlib.h>

#include "host/cli/command.h"
#include "host/util/log.h"
#include "host/util/path.h"

static bool clears_environment, is_deterministic;

static void refuse_beside(const char *name, const char *why)
{
    if (is_deterministic && option_given(name))
        fail("--deterministic cannot be used with --%s: %s", name, why);
}

static void check(void)
{
    refuse_beside("delay", "that goes by the host's clock; use --start-disabled");
    refuse_beside("off-cpu", "waits then take no time");
    refuse_beside("numa", "it runs on one CPU");
}

static const struct option_spec specs[] = {
    {"clear-env", 0, NULL, "give the program no variables but those of --env, as `env -i` does",
     take_flag, .target = &clears_environment},
    {"deterministic", 0, NULL,
     "on one CPU of the virtual PMU, make clocks and thread switches follow the instruction "
     "count, and hide the host's speed, file times and directory order",
     take_flag, .target = &is_deterministic},
    {0},
};

const struct option_group repeat_options = {"Runs that repeat", specs, check};

bool deterministic_is_wanted(void)
{
    return is_deterministic;
}

static void note_own_file(struct job *job, const char *path)
{
    char *named_folder = path_folder(path), *folder = realpath(named_folder, NULL);

    if (folder)
        *array_push(&job->own_files) = path_join(folder, path_last_part(path));
    free(folder);
    free(named_folder);
}

static void note_own_files(struct job *job)
{
    note_own_file(job, DEFAULT_TRACE_PATH);
    for (size_t i = 0; option_given_at(i); i++) {
        const struct option_use *use = option_given_at(i);

        if (!strcmp(use->spec->name, "output") || !strcmp(use->spec->name, "baseline"))
            note_own_file(job, use->value);
    }
}

void repeat_add_to_job(struct job *job)
{
    job->settings.clear_environment = clears_environment;
    if (clears_environment)
        job_clear_environment(job);
    if (!is_deterministic)
        return;
    if (job->settings.cpu_count > 1)
        fail("--deterministic runs on one CPU; leave out --cpus");
    job->settings.deterministic = true;
    job->settings.host_name = (struct bytes){0};
    job->settings.terminals = 0;
    note_own_files(job);
    log_note("--deterministic: instructions and branches of ring 3 (:u) repeat. Times, timed "
             "samples, ring 0 and modelled events do not%s",
             clears_environment ? "" : ", and without --clear-env every variable counts");
}

void repeat_check_machine(enum machine_kind kind)
{
    if (is_deterministic && kind != MACHINE_AUTO && kind != MACHINE_VIRTUAL_PMU)
        fail("--deterministic needs the virtual PMU, on a machine that baretrace starts; use "
             "--machine intel or amd");
}
