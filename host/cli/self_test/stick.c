#include "host/cli/self_test/stick.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "host/cli/job_list.h"
#include "host/machine/board.h"
#include "host/pack/disk.h"
#include "host/pack/image.h"
#include "host/pack/stick.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/quantity.h"
#include "host/util/resource.h"
#include "host/util/text.h"
#include "lib/wire/job_label.h"

#define ROOM (32 * MIB) /* for a dozen boots */

extern const struct command record_command;

static struct bytes runs;

/* The start of its job's words, by which its run is known again. The caller frees it. */
static char *options_of(const struct check *check)
{
    struct buffer text = {0};

    for (const char *const *word = check->words; *word; word++) {
        char *quoted = xprintf("'%s' ", *word);

        buffer_append(&text, quoted, strlen(quoted));
        free(quoted);
    }
    buffer_append(&text, "--", sizeof("--"));
    return (char *)text.data;
}

static void bake_checks(struct baked *jobs)
{
    char *path = resource_path("self-test.elf"), *program = text_quoted(path), *none = NULL;
    struct word_list lines = {0};

    for (const struct check *check = checks; check->name; check++) {
        char *options = options_of(check);

        *array_push(&lines.words) = xprintf("%s %s %" PRIu64, options, program, check->turns);
        free(options);
    }
    job_list_bake(
        &(struct job_list){&lines, &record_command, record_command.groups, &none, AFTER_HALT},
        jobs);
    for (size_t i = 0; i < lines.words.count; i++)
        free((char *)lines.words.items[i]);
    free(lines.words.items);
    free(program);
    free(path);
}

void stick_test_write(const char *output)
{
    const char *dot = output ? strrchr(output, '.') : NULL;

    if (!dot || strcasecmp(dot, ".img") != 0)
        fail("self-test --to-stick needs -o OUT.img");
    image_check_path(output);

    /* Ahead of the checks that could hang a PC. */
    struct job *inventory = job_new(false, (struct job_message){.sends_inventory = true});
    struct baked jobs = {0};

    image_bake_job(&jobs, inventory);
    job_free(inventory);
    bake_checks(&jobs);

    struct buffer efi =
        image_for_jobs(&(struct link_setup_message){.transport = TRANSPORT_STICK}, &jobs);
    struct bytes disk = disk_around(bytes_of_buffer(&efi), ROOM);
    char *word = text_quoted(output);

    image_write(output, disk);
    log_note("wrote %s (%s), which runs the self-test at boot", output,
             format_size(disk.size).text);
    log_note("copy it to a stick with: dd if=%s of=/dev/STICK bs=1M conv=fsync", word);
    log_note("boot a PC from the stick, then run: baretrace self-test --from STICK -o report.txt");
    unmap_file(disk);
    free(word);
    free(efi.data);
    free(jobs.frames.data);
}

/* Of the last boot; empty if it has none. With NULL, the inventory, with which each boot begins. */
static struct bytes frames_from_run_of(const struct check *check)
{
    char *options = check ? options_of(check) : NULL;
    struct bytes found = {0}, rest = runs, here = runs;
    struct job_label_message label;

    for (struct frame frame; frame_find(&rest, true, &frame) == FRAME_FOUND; here = rest) {
        if (frame.sequence || is_link_message(frame.type))
            continue;
        if (!message_decode(&job_label_layout, &frame, &label))
            found = check ? (struct bytes){0} : here;
        else if (options && label.name.size >= strlen(options) &&
                 !memcmp(label.name.data, options, strlen(options)))
            found = here;
    }
    free(options);
    return found;
}

void stick_test_open(const char *stick)
{
    u64 size;

    if (access(stick, F_OK))
        fail("--from %s: %m", stick);
    if (!is_stick(stick))
        fail("--from %s: name the device, image or folder of a stick from `self-test --to-stick`",
             stick);

    int file = stick_read_runs(stick, &size);

    if (!map_descriptor(file, &runs))
        fail("cannot hold the runs of %s in memory: %m", stick);
    close(file);
    if (!frames_from_run_of(checks).size)
        fail("no check of the self-test has ended on %s; `baretrace pull` gives what it holds",
             stick);
}

int stick_test_take_check(const struct check *check, const char *path)
{
    struct bytes rest = frames_from_run_of(check);
    struct frame first, frame;

    if (frame_find(&rest, true, &first) != FRAME_FOUND)
        fail("it left no trace: the PC hung or was switched off, here or earlier");

    struct recording *recording = recording_open(path);

    recording_keep_refusal(recording);
    recording_take(recording, &first);
    while (frame_find(&rest, true, &frame) == FRAME_FOUND && frame.run == first.run) {
        if (!is_link_message(frame.type))
            recording_take(recording, &frame);
    }
    board_describe(recording, "a PC", &(struct console){.transport = "stick"});
    return recording_finish(recording, NULL, SUMMARY_PROBLEMS) ? 0 : EXIT_FAILED;
}
