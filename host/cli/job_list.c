#include "host/cli/job_list.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include "host/cli/baked_job.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/text.h"

#define BLANKS       " \t\r"
#define LONGEST_NAME 200

void take_job(const struct option_use *use)
{
    struct word_list *lines = use->spec->target;

    if (!use->value[strspn(use->value, BLANKS)])
        fail("--job is empty; give the job's options, or -- and its program");
    *array_push(&lines->words) = use->value;
}

void take_job_file(const struct option_use *use)
{
    struct word_list *lines = use->spec->target;
    size_t earlier = lines->words.count, capacity = 0;
    FILE *file = fopen(use->value, "re");
    char *line = NULL;

    if (!file)
        option_fail(use, "%m");
    while (getline(&line, &capacity, file) >= 0) {
        const char *start = line + strspn(line, BLANKS);
        int length = (int)strcspn(start, "\r\n");

        if (length && *start != '#')
            *array_push(&lines->words) = xprintf("%.*s", length, start);
    }
    if (ferror(file))
        option_fail(use, "%m");
    if (lines->words.count == earlier)
        option_fail(use, "it lists no job; write one on each line");
    free(line);
    fclose(file);
}

static char **split(const char *line)
{
    static wordexp_t words;
    int error = wordexp(line, &words, WRDE_NOCMD | WRDE_UNDEF);

    if (error == WRDE_BADVAL)
        fail("a job uses a variable that is not set; set it, or put the $ in single quotes");
    if (error)
        fail("a job is words with no shell around them; close each quote, and put quotes around "
             "| & ; < > ( ) { } and `");
    return words.we_wordv;
}

static bool job_may_use(const struct job_list *list, const struct option_spec *wanted)
{
    for (const struct option_group *const *group = list->job_groups; *group; group++) {
        for (const struct option_spec *spec = (*group)->options; spec->name; spec++) {
            if (spec == wanted)
                return true;
        }
    }
    return false;
}

/* Returns the job's program. */
static char **take_words(const struct job_list *list, const char *line)
{
    size_t next = 0;

    while (option_given_at(next))
        next++;

    char **program = options_parse(list->command, split(line));

    for (; option_given_at(next); next++) {
        if (!job_may_use(list, option_given_at(next)->spec))
            fail("%s is about the whole image; give it outside the job",
                 option_given_at(next)->spelling);
    }
    if (!program[0] && !list->program[0])
        fail("a job has no program; end it, or the command, in -- PROG ARGS");
    return program[0] ? program : list->program;
}

static _Noreturn void bake_in_child(const struct job_list *list, struct job_label_message label,
                                    int result)
{
    char **program = take_words(list, list->lines->words.items[label.number - 1]);
    FILE *out = fdopen(result, "w");
    struct baked baked = {0};

    bake_job_from_options(&baked, list->job_groups, program, label, list->after);
    if (!out || fwrite(baked.frames.data, baked.frames.size, 1, out) != 1 || fclose(out))
        fail("cannot keep the job in memory: %m");
    _exit(0);
}

/* Options set their modules' variables for good, so each job gets a process of its own. */
static void bake_apart(const struct job_list *list, size_t index, struct baked *baked)
{
    char *safe = text_made_safe(bytes_of_text(list->lines->words.items[index]));
    char *name = text_cut(safe, LONGEST_NAME);
    struct job_label_message label = {
        .number = index + 1, .job_count = list->lines->words.count, .name = bytes_of_text(name)};
    int result = memory_file("job", (struct bytes){0}, 0), status;
    pid_t child = fork();
    struct bytes frames;

    if (!child)
        bake_in_child(list, label, result);
    if (child < 0 || waitpid(child, &status, 0) < 0 || !map_descriptor(result, &frames))
        fail("cannot put job %zu together: %m", index + 1);
    if (status || !frames.size)
        fail_with(WEXITSTATUS(status) ?: EXIT_FAILED, "no image is written, because of job %zu: %s",
                  index + 1, name);
    bake_frames(baked, frames);
    unmap_file(frames);
    close(result);
    free(name);
    free(safe);
}

void job_list_bake(const struct job_list *list, struct baked *baked)
{
    for (size_t i = 0; i < list->lines->words.count; i++)
        bake_apart(list, i, baked);
}
