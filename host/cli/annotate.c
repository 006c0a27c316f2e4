#include "host/report/annotate/annotate.h"

#include <sys/stat.h>

#include "host/cli/command.h"
#include "host/cli/reader_options.h"
#include "host/report/summary.h"
#include "host/util/log.h"

static struct annotation annotation = {.texts.takes_unchecked = true};
static u64 most_functions;
static bool as_json, without_pager;

static void take_folder(const struct option_use *use)
{
    struct stat status;

    if (stat(use->value, &status) || !S_ISDIR(status.st_mode))
        option_fail(use, "there is no such folder");
    take_text(use);
}

static const struct option_spec options[] = {
    {"source", 0, NULL, "show source lines alone", take_flag,
     .target = &annotation.hides_instructions},
    {"asm", 0, NULL, "show instructions alone", take_flag, .target = &annotation.hides_source},
    {"all", 0, NULL,
     "leave no cold code out: whole functions in address order, and those that FUNCTION matches "
     "but that have no count",
     take_flag, .target = &annotation.is_whole},
    {"top", 0, "N", "show the N hottest functions (1, or all that FUNCTION matches)", take_number,
     .target = &most_functions, .min = 1},
    {"source-dir", 0, "FOLDER", "look for source files here first", take_folder,
     .target = &annotation.texts.folder},
    {"json", 0, NULL, "print JSON", take_flag, .target = &as_json},
    FULL_NAMES_OPTION,
    {"stdio", 0, NULL, "use no pager", take_flag, .target = &without_pager},
    {0},
};

static void check_options(void)
{
    if (annotation.hides_source && annotation.hides_instructions)
        fail("--source and --asm each show one alone; leave both out to see both");
    annotation.texts.takes_none = annotation.hides_source;
    if (annotation.hides_source)
        option_reject("source-dir", "with --asm");
    if (as_json) {
        option_reject("source", "on JSON, which has both");
        option_reject("asm", "on JSON, which has both");
    }
}

/* A Python function has no instructions, and would come before the code that does its work. */
static void leave_scripts_out(subject_list *subjects)
{
    size_t kept = 0;

    for (size_t i = 0; i < subjects->count; i++) {
        if (subject_is_script(&subjects->items[i]))
            free(subjects->items[i].spans.items);
        else
            subjects->items[kept++] = subjects->items[i];
    }
    subjects->count = kept;
}

static void choose_subjects(struct name_search *search)
{
    const struct figures *figures = &annotation.figures;

    if (!search->typed) {
        annotation.subjects = subjects_counted(figures);
        if (!annotation.hides_instructions)
            leave_scripts_out(&annotation.subjects);
        annotation.shown = MIN(annotation.subjects.count, most_functions ?: 1);
        return;
    }
    annotation.subjects = subjects_named(figures, search, annotation.is_whole);
    annotation.shown = MIN(annotation.subjects.count, most_functions ?: SIZE_MAX);
    if (search->best == FIT_NONE)
        fail("%s has no function %s%s", figures->trace->path, search->typed,
             name_search_hint(search));
    if (!annotation.shown)
        fail("%s has no %s of its own in %s; see report --callees=%s", search->typed,
             figures->source->unit, figures->trace->path, search->typed);
}

static int run(char **operands)
{
    struct trace *trace = open_input();
    struct source source = source_choose(trace, &profile_options.filter);
    struct name_search search = {.typed = operands[0]};

    annotation.figures =
        (struct figures){.trace = trace, .source = &source, .filter = &profile_options.filter};
    figures_gather(&annotation.figures);
    summary_warn_of_gaps(trace);
    choose_subjects(&search);
    if (as_json) {
        annotation_print_json(stdout, &annotation);
    } else {
        struct screen screen = open_screen(!without_pager);

        annotation_print(&screen, &annotation);
    }
    annotation_release(&annotation);
    name_search_release(&search);
    trace_close(trace);
    return 0;
}

const struct command annotate_command = {
    .name = "annotate",
    .summary = "Show a function's source and instructions, with their shares",
    .usage = "[-i FILE] [OPTIONS] [FUNCTION]",
    .description =
        "FUNCTION may be a glob, or an inlined function; without it, the hottest is shown. From "
        "Intel PT each instruction has its exact count, and each branch its taken share. From "
        "--mem or IBS "
        "each load has its latency and data source. From `record -b` each branch has its taken and "
        "mispredicted shares, and each block its cycles.",
    .example = "baretrace annotate\n"
               "baretrace annotate --source find_entry\n"
               "baretrace annotate --asm --event intel_pt 'str*'",
    .groups = {&input_group, &(const struct option_group){"Views", options, check_options},
               &filter_group},
    .max_operands = 1,
    .run = run,
};
