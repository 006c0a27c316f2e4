#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "host/cli/baked_job.h"
#include "host/cli/capture_options.h"
#include "host/cli/command.h"
#include "host/cli/control_options.h"
#include "host/cli/counter_options.h"
#include "host/cli/job_list.h"
#include "host/cli/line_options.h"
#include "host/cli/program_options.h"
#include "host/pack/disk.h"
#include "host/pack/image.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/quantity.h"
#include "host/util/text.h"
#include "lib/link/stick.h"

static const char *output;
static struct word_list job_lines;
static unsigned after;

/* In the order of enum after_job, from AFTER_HALT on. */
static const char *const afters[] = {"halt", "reboot", "poweroff", NULL};

static const struct option_spec image_specs[] = {
    {"output", 'o', "FILE", "OUT.img for a disk, or OUT.efi for PXE, the UEFI shell or signing",
     take_text, .target = &output},
    {"after", 0, "ACTION",
     "halt (the default: `pull` can still get the run), reboot or poweroff once the trace has left",
     take_choice, .target = &after, .choices = afters},
    {"job", 0, "WORDS",
     "add a job to a list: the other options and then these, which may end in a -- PROG ARGS of "
     "their own; can be repeated",
     take_job, .target = &job_lines},
    {"jobs", 0, "FILE", "the same for each line of this file", take_job_file, .target = &job_lines},
    {0},
};

static const struct option_group image_options = {"Options", image_specs, NULL};

/* clang-format off */
#define JOB_GROUPS \
    &baked_job_options, \
    &cpu_model_options, \
    CAPTURE_GROUPS, \
    &run_options, \
    &program_options, \
    &control_options
/* clang-format on */

static const struct option_group *const job_groups[] = {JOB_GROUPS, NULL};

extern const struct command image_command;

static bool output_ends_in(const char *suffix)
{
    const char *dot = strrchr(output, '.');

    return dot && !strcasecmp(dot, suffix);
}

static void check_output(void)
{
    if (!output)
        fail("image needs -o OUT.img or -o OUT.efi");
    image_check_path(output);
    if (!output_ends_in(".img") && !output_ends_in(".efi"))
        fail("-o %s: end the name in .img for a disk image, or in .efi for the single file",
             output);
}

static void check_stick_size(void)
{
    u64 room = stick_room_from_options();

    if (room && room != STICK_DEFAULT_ROOM && !output_ends_in(".img"))
        fail("the SIZE of --to-stick has no effect on an .efi file; leave it out");
}

/* Each job that is sent later brings its own. */
static void reject_job_options(void)
{
    for (const struct option_group *const *group = image_command.groups; *group; group++) {
        for (const struct option_spec *spec = (*group)->options; spec->name; spec++)
            if (*group != &line_options && spec->target != &output)
                option_reject(spec->name, "without a program; give it to `record --target`");
    }
    option_reject("to-stick", "without a program; name one after --");
    if (line_from_options().transport == TRANSPORT_WINDOW)
        fail("an image that waits for jobs needs a serial line; name a program to use a window");
}

static struct baked bake_jobs(char **command)
{
    struct job_list list = {&job_lines, &image_command, job_groups, command, AFTER_HALT + after};
    struct job_label_message only = {.number = 1, .job_count = 1};
    struct baked jobs = {0};

    if (job_lines.words.count)
        job_list_bake(&list, &jobs);
    else if (command[0])
        bake_job_from_options(&jobs, job_groups, command, only, list.after);
    else
        reject_job_options();
    return jobs;
}

static void say_what_comes_next(u64 size, bool has_job, bool is_disk)
{
    char *word = text_quoted(output);

    if (job_lines.words.count > 1)
        log_note("wrote %s (%s), which runs its %zu jobs at boot", output, format_size(size).text,
                 job_lines.words.count);
    else
        log_note("wrote %s (%s), which %s", output, format_size(size).text,
                 has_job ? "runs its job at boot" : "waits for jobs");
    if (is_disk)
        log_note("copy it to a stick with: dd if=%s of=/dev/STICK bs=1M conv=fsync", word);
    else if (stick_room_from_options())
        log_note("it writes only to a partition that has a file named " STICK_MARK);
    if (stick_room_from_options())
        log_note("boot a PC from the stick, then get the results with: baretrace pull STICK");
    else if (has_job)
        log_note("get the results with: baretrace pull --image %s CONSOLE", word);
    else
        log_note("run a job with: baretrace record --target CONSOLE -- PROG ARGS");
    free(word);
}

static int run_image(char **command)
{
    check_output();
    line_options.check();
    check_stick_size();

    struct baked jobs = bake_jobs(command);
    struct link_setup_message line = line_from_options();
    struct buffer efi = image_for_jobs(&line, &jobs);
    bool is_disk = output_ends_in(".img");
    struct bytes content = is_disk ? disk_around(bytes_of_buffer(&efi), stick_room_from_options())
                                   : bytes_of_buffer(&efi);

    image_write(output, content);
    say_what_comes_next(content.size, jobs.count, is_disk);
    if (is_disk)
        unmap_file(content);
    free(efi.data);
    free(jobs.frames.data);
    return 0;
}

const struct command image_command = {
    .name = "image",
    .summary = "Write a bootable image for a board",
    .usage = "-o OUT.img|OUT.efi [CAPTURE] [--stat] [--job WORDS] [--after ACTION] [-- PROG ARGS]",
    .description =
        "With no program, the image waits for jobs from `record`, `stat` and `list` with --target. "
        "With one, it runs that job at boot, with no host attached, and writes the trace to its "
        "serial console for `pull`, or with --to-stick to the stick. It then holds only the files "
        "that are packed and the variables that --env names. The same input gives the same bytes.",
    .example = "baretrace image -o lab.img\n"
               "baretrace image -o stick.img --to-stick -- gzip -9 -k big.txt\n"
               "baretrace image -o gzip.efi --after poweroff -- gzip -9 -k big.txt\n"
               "baretrace image -o lab.img --stat --job '--cpus 1' --job '--cpus 4' -- ./app",
    .groups = {&image_options, &line_options, JOB_GROUPS},
    .checks_options_itself = true,
    .takes_program = true,
    .run = run_image,
};
