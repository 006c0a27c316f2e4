#include "host/cli/baked_job.h"

#include <stdlib.h>
#include <string.h>

#include "host/cli/capture_options.h"
#include "host/cli/counter_options.h"
#include "host/cli/program_options.h"
#include "host/cli/stat.h"
#include "host/cli/topdown_options.h"
#include "host/pack/files.h"
#include "host/pack/image.h"
#include "host/util/log.h"
#include "host/util/text.h"

static struct word_list earlier_traces;
static bool only_counts;
static u64 run_count = 1;

static const struct option_spec baked_job_specs[] = {
    {"stat", 0, NULL, "count events as `stat` does, and take no samples; -e names them", take_flag,
     .target = &only_counts},
    {"repeat", 'r', "RUNS", "with --stat, run this often; `pull` gives each mean", take_number,
     .target = &run_count, .min = 1, .max = MOST_RUNS},
    {"files-from", 0, "TRACE", "add every file that an earlier run was given; can be repeated",
     take_word, .target = &earlier_traces},
    {0},
};

const struct option_group baked_job_options = {"Job", baked_job_specs, NULL};

static bool is_about_samples(const struct option_group *group)
{
    return group == &sampling_options || group == &off_cpu_options || group == &counter_options ||
           group == &branch_options || group == &pt_options || group == &ibs_options;
}

static void reject_sampling(const struct option_group *group)
{
    for (const struct option_spec *spec = group->options; spec->name; spec++) {
        if (spec->take != take_events && spec->take != take_topdown &&
            strcmp(spec->name, "all-cpus") != 0)
            option_reject(spec->name, "with --stat, which takes no samples");
    }
}

static void check_options(const struct option_group *const *groups)
{
    if (!only_counts)
        option_reject("repeat", "without --stat");
    for (const struct option_group *const *group = groups; *group; group++) {
        if (only_counts && is_about_samples(*group))
            reject_sampling(*group);
        else if ((*group)->check)
            (*group)->check();
    }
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

static void append_item(struct buffer *list, const char *item)
{
    if (list->size)
        buffer_append(list, ",", 1);
    buffer_append(list, item, strlen(item));
}

/* `text` gets the words from which `pull` can make the same list. */
static struct event_list events_to_count(struct buffer *text)
{
    struct event_list list = {0};

    for (size_t i = 0; option_given_at(i); i++) {
        const struct option_use *use = option_given_at(i);

        if (use->spec->take == take_events) {
            events_parse(&list, use->value);
            append_item(text, use->value);
        }
    }
    size_t named = list.events.count;

    stat_settle_events(&list);
    for (size_t i = named; i < list.events.count; i++)
        append_item(text, list.events.items[i].name);
    return list;
}

/* In one pass: only the kernel could tell how many it would take. */
static void add_counting(struct job *job, struct job_label_message *label, struct buffer *text)
{
    struct event_list events = events_to_count(text);
    struct passes passes = {.job = job,
                            .setup = {.whole_cpus = option_given("all-cpus"), .cpu_tallies = true}};

    if (!events.request_count)
        option_reject("cpu", "without a counter's event");
    gate_add_to_job(job);
    topdown_add_to_setup(&passes.setup);
    passes_begin(&passes, &events, NULL, cpu_model_from_options());
    label->events = bytes_of_buffer(text);
    label->topdown_level = passes.setup.topdown_level;
    events_free(&events);
}

void bake_job_from_options(struct baked *baked, const struct option_group *const *groups,
                           char **program, struct job_label_message label, enum after_job after)
{
    struct buffer event_text = {0};

    check_options(groups);

    struct job *job = job_from_options(program, false);

    for (size_t i = 0; i < earlier_traces.words.count; i++)
        add_files_from(job, earlier_traces.words.items[i]);
    if (only_counts)
        add_counting(job, &label, &event_text);
    else
        capture_add_to_job(job, NULL);
    job->settings.after = after;
    label.run_count = run_count;
    if (label.name.size || only_counts)
        bake_message(baked, &job_label_layout, &label);
    image_bake_job(baked, job);
    job_free(job);
    free(event_text.data);
}
