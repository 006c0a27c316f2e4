#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "host/cli/capture_options.h"
#include "host/cli/command.h"
#include "host/cli/control_options.h"
#include "host/cli/counter_options.h"
#include "host/cli/line_options.h"
#include "host/cli/program_options.h"
#include "host/pack/disk.h"
#include "host/pack/files.h"
#include "host/pack/image.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/quantity.h"
#include "host/util/text.h"

static const char *output;
static struct word_list earlier_traces;
static unsigned after;

/* In the order of enum after_job, from AFTER_HALT on. */
static const char *const afters[] = {"halt", "reboot", "poweroff", NULL};

static const struct option_spec image_specs[] = {
    {"output", 'o', "FILE", "OUT.img for a disk, or OUT.efi for PXE, the UEFI shell or signing",
     take_text, .target = &output},
    {"after", 0, "ACTION",
     "halt (the default: `pull` can still get the run), reboot or poweroff once the trace has left",
     take_choice, .target = &after, .choices = afters},
    {"files-from", 0, "TRACE", "add every file that an earlier run was given; can be repeated",
     take_word, .target = &earlier_traces},
    {0},
};

static const struct option_group image_options = {"Options", image_specs, NULL};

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

static void add_files_from(struct job *job, const char *path)
{
    struct trace *trace = trace_open(path);

    if (!trace->served.count)
        fail("--files-from %s: that trace lists no files; use one that `record` wrote", path);
    for (size_t i = 0; i < trace->served.count; i++) {
        char *served = text_of_bytes(trace->served.items[i].raw_path);

        job_pack_served(job, trace->served.items[i].how, served);
        free(served);
    }
    trace_close(trace);
}

static struct job *job_to_bake(char **command)
{
    struct job *job = job_from_options(command, false);

    for (size_t i = 0; i < earlier_traces.words.count; i++)
        add_files_from(job, earlier_traces.words.items[i]);
    capture_add_to_job(job, NULL);
    job->settings.after = AFTER_HALT + after;
    return job;
}

/* Each job that is sent later brings its own. */
static void reject_job_options(void)
{
    for (const struct option_group *const *group = image_command.groups; *group; group++) {
        for (const struct option_spec *spec = (*group)->options; spec->name; spec++)
            if (*group != &line_options && spec->target != &output)
                option_reject(spec->name, "without a program; give it to `record --target`");
    }
    if (line_from_options().transport == TRANSPORT_WINDOW)
        fail("an image that waits for jobs needs a serial line; name a program to use a window");
}

static void say_what_comes_next(u64 size, bool has_job, bool is_disk)
{
    char *word = text_quoted(output);

    log_note("wrote %s (%s), which %s", output, format_size(size).text,
             has_job ? "runs its job at boot" : "waits for jobs");
    if (is_disk)
        log_note("copy it to a stick with: dd if=%s of=/dev/STICK bs=1M conv=fsync", word);
    if (has_job)
        log_note("get the trace with: baretrace pull --image %s CONSOLE", word);
    else
        log_note("run a job with: baretrace record --target CONSOLE -- PROG ARGS");
    free(word);
}

static int run_image(char **command)
{
    check_output();
    if (!command[0])
        reject_job_options();

    struct link_setup_message line = line_from_options();
    struct buffer efi = image_for_board(&line, command[0] ? job_to_bake(command) : NULL);
    bool is_disk = output_ends_in(".img");
    struct bytes content = is_disk ? disk_around(bytes_of_buffer(&efi)) : bytes_of_buffer(&efi);

    image_write(output, content);
    say_what_comes_next(content.size, command[0], is_disk);
    if (is_disk)
        unmap_file(content);
    free(efi.data);
    return 0;
}

const struct command image_command = {
    .name = "image",
    .summary = "Write a bootable image for a board",
    .usage = "-o OUT.img|OUT.efi [CAPTURE] [--file PATH] [--after ACTION] [-- PROG ARGS]",
    .description =
        "With no program, the image waits for jobs from `record`, `stat` and `list` with --target. "
        "With one, it runs that job at boot, with no host attached, and writes the trace to its "
        "serial console for `pull`. It then holds only the files that are packed and the "
        "variables that --env names. The same input gives the same bytes.",
    .example = "baretrace image -o lab.img\n"
               "baretrace image -o gzip.efi --after poweroff -- gzip -9 -k big.txt",
    .groups = {&image_options, &line_options, &cpu_model_options, CAPTURE_GROUPS, &run_options,
               &program_options, &control_options},
    .takes_program = true,
    .run = run_image,
};
