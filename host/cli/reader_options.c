#include "host/cli/reader_options.h"

#include "host/trace/pt/index.h"
#include "host/util/function_name.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/progress.h"
#include "host/util/quantity.h"
#include "host/util/text.h"

const char *input_path = DEFAULT_TRACE_PATH;
struct profile_options profile_options;
bool wants_full_names, hides_native;

static bool wants_whole_stacks;

/* Holds the words that the filter points to. */
static struct pool words;

static name_list split_at_commas(const char *text)
{
    name_list list = {0};

    for (;; text++) {
        size_t size = strcspn(text, ",");

        *array_push(&list) = pool_text(&words, (struct bytes){(const u8 *)text, size});
        text += size;
        if (!*text)
            return list;
    }
}

/* A name can hold commas itself, so the whole value counts as a name too. */
void take_names(const struct option_use *use)
{
    name_list *names = use->spec->target, parts = split_at_commas(use->value);

    for (size_t i = 0; i < parts.count; i++) {
        if (!*parts.items[i])
            option_fail(use, "a name is empty");
        *array_push(names) = parts.items[i];
    }
    if (parts.count > 1 && names != &profile_options.filter.events)
        *array_push(names) = pool_text(&words, bytes_of_text(use->value));
    free(parts.items);
}

static void take_functions(const struct option_use *use)
{
    for (const char *text = use->value;; text++) {
        struct bytes name = {(const u8 *)text, name_length_in_list(text)};

        if (!name.size)
            option_fail(use, "a name is empty");
        array_push(&profile_options.filter.functions)->typed = pool_text(&words, name);
        text += name.size;
        if (!*text)
            return;
    }
}

void apply_options(struct trace *trace)
{
    struct filter *filter = &profile_options.filter;
    struct time_window window = filter_window(filter, trace);

    trace->python.hides_native = hides_native;
    filter_learn_functions(filter, trace);
    if (filter->from.given || filter->until.given)
        pt_choose_time(trace, window.from, window.until, wants_whole_stacks);
}

void check_functions(struct trace *trace)
{
    apply_options(trace);
    filter_warn_of_unknown_functions(&profile_options.filter);
}

struct trace *open_input(void)
{
    struct trace *trace = trace_open(input_path);

    progress_begin("working on %s", input_path); /* for the rest of the command */
    check_functions(trace);
    return trace;
}

struct screen open_screen(bool may_page)
{
    struct screen screen = screen_open(may_page);

    screen.has_full_names = wants_full_names;
    if (wants_full_names)
        screen.width = SIZE_MAX;
    return screen;
}

/* An event such as cpu/event=1,umask=2/ is one name. */
static void take_events(const struct option_use *use)
{
    if (strchr(use->value, '/'))
        *array_push(&profile_options.filter.events) = use->value;
    else
        take_names(use);
}

static void take_cpus(const struct option_use *use)
{
    name_list parts = split_at_commas(use->value);

    for (size_t i = 0; i < parts.count; i++) {
        struct number_range *range = array_push(&profile_options.filter.cpus);
        char *first = xstrdup(parts.items[i]), *last = first;

        strsep(&last, "-");
        if (!parse_number(first, &range->first) ||
            !parse_number(last ? last : first, &range->last) || range->last < range->first)
            option_fail(use, "give CPU numbers or ranges, such as 0,2-3");
        free(first);
    }
    free(parts.items);
}

static bool parse_percent(const char *text, double *share)
{
    char *end;

    *share = strtod(text, &end);
    return end != text && (!*end || !strcmp(end, "%")) && *share >= 0 && *share <= 100;
}

void take_percent(const struct option_use *use)
{
    if (!parse_percent(use->value, use->spec->target))
        option_fail(use, "give a percentage from 0 to 100");
}

static bool parse_time_bound(const char *text, struct time_bound *bound)
{
    double share;

    *bound = (struct time_bound){.given = *text, .is_share = strchr(text, '%')};
    if (!bound->is_share)
        return !*text || parse_duration(text, NS_PER_SECOND, &bound->value);
    if (!parse_percent(text, &share))
        return false;
    bound->value = (u64)(share * SHARE_OF_ALL / 100);
    return true;
}

static void take_time(const struct option_use *use)
{
    struct filter *filter = &profile_options.filter;
    char *from = xstrdup(use->value), *until = from;

    strsep(&until, strchr(from, ',') ? "," : "-");
    if (!until || !parse_time_bound(from, &filter->from) ||
        !parse_time_bound(until, &filter->until))
        option_fail(
            use, "give START,END from the start of the run, such as 0.5,2 or 200ms, or 10%%,90%%");
    if (filter->until.given && filter->from.is_share == filter->until.is_share &&
        filter->until.value <= filter->from.value)
        option_fail(use, "the end must be later than the start");
    free(from);
}

/* Ours and perf's names for each. A trace's events always get a section each. */
static const struct sort_key {
    const char *names[3];
    enum code_key key;
    unsigned grouping;
} sort_keys[] = {
    {{"function", "symbol", "sym"}, KEY_FUNCTION, 0},
    {{"line", "srcline"}, KEY_LINE, 0},
    {{"source", "srcfile"}, KEY_SOURCE_FILE, 0},
    {{"file", "dso"}, KEY_OBJECT, 0},
    {{"address", "addr"}, KEY_ADDRESS, 0},
    {{"program"}, KEY_NONE, GROUP_BY_PROGRAM},
    {{"process", "pid"}, KEY_NONE, GROUP_BY_PROCESS},
    {{"thread", "tid"}, KEY_NONE, GROUP_BY_THREAD},
    {{"comm"}, KEY_NONE, GROUP_BY_THREAD_NAME},
    {{"cpu"}, KEY_NONE, GROUP_BY_CPU},
    {{"event"}, KEY_NONE, 0},
};

static const struct sort_key *sort_key_named(const struct option_use *use, const char *word)
{
    enum {
        NAMES_EACH = ARRAY_SIZE(sort_keys->names)
    };
    const char *names[ARRAY_SIZE(sort_keys) * NAMES_EACH + 1] = {0};

    for (size_t i = 0; i + 1 < ARRAY_SIZE(names); i++) {
        const struct sort_key *key = &sort_keys[i / NAMES_EACH];

        names[i] = key->names[i % NAMES_EACH] ?: key->names[0];
    }
    return &sort_keys[index_of_word(use, word, names) / NAMES_EACH];
}

/* Of two keys for code, the finer one tells the coarser as well. */
static enum code_key finer_of(enum code_key one, enum code_key other)
{
    static const u8 fineness[] = {[KEY_NONE] = 0,     [KEY_OBJECT] = 1, [KEY_SOURCE_FILE] = 2,
                                  [KEY_FUNCTION] = 3, [KEY_LINE] = 4,   [KEY_ADDRESS] = 5};

    return fineness[one] > fineness[other] ? one : other;
}

static void take_sort(const struct option_use *use)
{
    name_list parts = split_at_commas(use->value);

    profile_options.key = KEY_NONE;
    profile_options.grouping = 0;
    for (size_t i = 0; i < parts.count; i++) {
        const struct sort_key *key = sort_key_named(use, parts.items[i]);

        profile_options.key = finer_of(profile_options.key, key->key);
        profile_options.grouping |= key->grouping;
    }
    if (profile_options.key == KEY_NONE && !profile_options.grouping)
        profile_options.key = KEY_FUNCTION;
    free(parts.items);
}

static void take_inline(const struct option_use *use)
{
    (void)use;
    profile_options.inlining = INLINED_CHARGED;
}

void take_no_inline(const struct option_use *use)
{
    (void)use;
    profile_options.inlining = INLINED_HIDDEN;
}

static bool by_line;

static void check_frames(void)
{
    if (by_line)
        profile_options.key = KEY_LINE;
}

const struct option_group input_group = {
    .title = "Input",
    .options =
        (const struct option_spec[]){
            {"input", 'i', "FILE", "the trace to read (" DEFAULT_TRACE_PATH "); - is stdin",
             take_text, .target = &input_path},
            {0},
        },
};

const struct option_group filter_group = {
    .title = "Filters (lists take commas)",
    .options =
        (const struct option_spec[]){
            {"event", 'e', "EVENTS", "only these events", take_events,
             .target = &profile_options.filter.events},
            PID_OPTION,
            {"thread", 't', "THREADS", "only these threads, by id or by name", take_names,
             .target = &profile_options.filter.threads},
            {"tid", 0, "IDS", "the same as --thread", take_names,
             .target = &profile_options.filter.threads},
            {"comms", 0, "NAMES", "the same as --thread", take_names,
             .target = &profile_options.filter.threads},
            {"cpu", 'C', "CPUS", "only these CPUs, such as 0,2-3", take_cpus,
             .target = &profile_options.filter.cpus},
            {"file", 0, "FILES", "only samples in these programs, libraries or source files",
             take_names, .target = &profile_options.filter.files},
            {"dsos", 'd', "FILES", "the same as --file", take_names,
             .target = &profile_options.filter.files},
            {"symbols", 'S', "FUNCTIONS", "only samples in these functions, which may be globs",
             take_functions, .target = &profile_options.filter.functions},
            {"time", 0, "START,END",
             "only this part of the run, in seconds or percent; either may be empty", take_time,
             .target = &profile_options.filter.from},
            {"whole-stacks", 0, NULL,
             "with --time, decode Intel PT from its start, to know all callers", take_flag,
             .target = &wants_whole_stacks},
            NO_NATIVE_OPTION,
            {0},
        },
};

const struct option_group frames_group = {
    .title = "Grouping",
    .options =
        (const struct option_spec[]){
            {"sort", 's', "KEYS",
             "group by function (the default), line, source, file or address, and by program, "
             "pid, thread, comm or cpu",
             take_sort, .target = &profile_options},
            {"lines", 0, NULL, "group by source line", take_flag, .target = &by_line},
            {"inline", 0, NULL, "charge inlined functions for their own samples", take_inline,
             .target = &profile_options},
            {"no-inline", 0, NULL, "leave inlined functions out", take_no_inline,
             .target = &profile_options},
            {0},
        },
    .check = check_frames,
};
