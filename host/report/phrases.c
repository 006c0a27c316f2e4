#include "host/report/phrases.h"

#include <inttypes.h>
#include <signal.h>

#include "host/trace/objects.h"
#include "host/util/quantity.h"
#include "host/util/text.h"

#define MOST_LISTED 8

const char *const call_graph_names[] = {"auto", "fp", "cfi", "none", NULL};
const char *const pmu_kind_names[] = {"none", "emulated", "hardware"};

const char *call_graph_name(const struct trace *trace)
{
    return trace->branch_setup.filter & BRANCHES_AS_STACK ? "lbr"
                                                          : call_graph_names[trace->run.call_graph];
}

/* Joins with a comma; `list` starts as "". */
static const char *joined(struct trace *trace, const char *list, const char *item)
{
    return pool_printf(&trace->pool, "%s%s%s", list, *list ? ", " : "", item);
}

static const char *with_count(struct trace *trace, const char *list, u64 count, const char *what)
{
    if (!count)
        return list;
    return joined(trace, list, pool_printf(&trace->pool, "%s %s", grouped(count).text, what));
}

static const char *in_brackets(struct trace *trace, const char *text)
{
    return *text ? pool_printf(&trace->pool, " (%s)", text) : "";
}

const char *phrase_for_event(struct trace *trace, const struct trace_event *event)
{
    const char *rate = "";

    if (event->frequency)
        rate = pool_printf(&trace->pool, " at %s Hz", grouped(event->frequency).text);
    else if (event->period)
        rate = pool_printf(&trace->pool, " every %s", grouped(event->period).text);
    return pool_printf(&trace->pool, "%s%s%s%s", event_label(trace, event), rate,
                       *event->source ? " by " : "", event->source);
}

const char *phrase_for_account(struct trace *trace, const struct account *account)
{
    const char *causes = with_count(trace, "", account->lost_in_ring, "to a full buffer");
    bool adds_up = account->taken == account->delivered + account->filtered + account->lost;

    causes = with_count(trace, causes, account->lost_on_link, "on the link");
    return pool_printf(
        &trace->pool, "%s taken %s %s delivered + %s filtered + %s lost%s",
        grouped(account->taken).text, adds_up ? "=" : "!=", grouped(account->delivered).text,
        grouped(account->filtered).text, grouped(account->lost).text, in_brackets(trace, causes));
}

const char *phrase_for_stacks(struct trace *trace, const struct stack_tally *tally)
{
    const char *others = "";

    if (tally->by_end[STACK_NOT_WALKED] == tally->count)
        return "not walked";
    for (enum stack_end end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++)
        others = with_count(trace, others, tally->by_end[end], stack_end_phrase(end));

    /* Rounded down, so that 100% means all. */
    u64 tenths = tally->by_end[STACK_WHOLE] * 1000 / tally->count;
    return pool_printf(&trace->pool, "%" PRIu64 ".%" PRIu64 "%% whole%s", tenths / 10, tenths % 10,
                       in_brackets(trace, others));
}

const char *signal_name(struct trace *trace, u64 number)
{
    const char *name = number < NSIG ? sigabbrev_np((int)number) : NULL;

    return name ? pool_printf(&trace->pool, "SIG%s", name)
                : pool_printf(&trace->pool, "signal %" PRIu64, number);
}

const char *phrase_for_exit(struct trace *trace)
{
    if (!trace->has_exit)
        return trace->has_panic ? "was ended by a kernel panic" : "has no recorded end";
    return phrase_for_end(trace, &trace->exit);
}

const char *phrase_for_end(struct trace *trace, const struct exit_message *exit)
{
    struct pool *pool = &trace->pool;
    const char *reason = pool_text(pool, exit->reason);

    switch ((enum exit_cause)exit->cause) {
    case CAUSE_EXITED:
        return pool_printf(pool, "exited with status %" PRIu64, exit->code);
    case CAUSE_SIGNALLED:
        return pool_printf(pool, "was killed by %s%s", signal_name(trace, exit->code),
                           in_brackets(trace, reason));
    case CAUSE_TIMED_OUT:
        return "timed out";
    case CAUSE_STOPPED:
        return pool_printf(pool, "was stopped by %s", signal_name(trace, exit->code));
    default:
        return pool_printf(pool, "did not run: %s", reason);
    }
}

const char *phrase_for_incomplete(struct trace *trace)
{
    const char *reasons = trace->has_end ? "" : "the end of the run is missing";
    u64 missing = trace->sequence.missing, malformed = trace->frames_malformed;

    reasons =
        with_count(trace, reasons, missing, missing == 1 ? "frame is lost" : "frames are lost");
    reasons = with_count(trace, reasons, malformed,
                         malformed == 1 ? "frame makes no sense" : "frames make no sense");
    if (trace->has_end && trace->path && !trace->sealed)
        reasons = joined(trace, reasons, "the symbols that follow the run are missing or cut");
    return *reasons ? reasons : NULL;
}

const char *phrase_for_processor(struct trace *trace)
{
    if (!trace->cpus[0])
        return "";

    struct cpu_identity identity = cpuid_identity(&trace->cpus[0]->cpuid);
    struct bytes brand = bytes_of_text(identity.brand + strspn(identity.brand, " "));

    while (brand.size && brand.data[brand.size - 1] == ' ')
        brand.size--;
    return pool_text(&trace->pool, brand);
}

u64 run_duration_ns(const struct trace *trace)
{
    return trace_ns(trace, trace->has_exit ? trace->exit.time : trace->last_time);
}

static bool starts_a_process(const char *syscall)
{
    static const char *const names[] = {"fork", "vfork", "clone", "clone3", "execve", "execveat"};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (!strcmp(syscall, names[i]))
            return true;
    }
    return false;
}

static const char *and_more(struct trace *trace, const char *list, size_t count)
{
    if (count <= MOST_LISTED)
        return list;
    return pool_printf(&trace->pool, "%s and %zu more (see `baretrace info --json`)", list,
                       count - MOST_LISTED);
}

static void list_syscalls(struct trace *trace, sentences *problems)
{
    const char *names = "";
    size_t count = 0;
    bool wants_process = false;

    for (size_t i = 0; i < trace->notes.count; i++) {
        const struct trace_note *note = &trace->notes.items[i];

        if (note->kind != NOTE_UNSUPPORTED_SYSCALL)
            continue;
        wants_process |= starts_a_process(note->text);
        if (count++ < MOST_LISTED)
            names = joined(trace, names,
                           pool_printf(&trace->pool, "%s (%s call%s)", note->text,
                                       grouped(note->value).text, plural(note->value)));
    }
    if (count)
        *array_push(problems) =
            pool_printf(&trace->pool, "these syscalls failed as unsupported: %s",
                        and_more(trace, names, count));
    if (wants_process && !trace->names_processes)
        *array_push(problems) =
            "the kernel that ran this job is too old to fork or exec; if it is a board's, flash a "
            "new image, made with `baretrace image -o FILE`";
}

static void list_refused_files(struct trace *trace, sentences *problems)
{
    const char *paths = "";
    size_t count = 0;

    for (size_t i = 0; i < trace->served.count; i++) {
        const struct trace_served *file = &trace->served.items[i];

        if (file->how != SERVED_REFUSED)
            continue;
        if (file->size)
            *array_push(problems) =
                pool_printf(&trace->pool, "%s takes %s, more than the machine has; raise --memory",
                            file->path, format_size(file->size).text);
        else if (count++ < MOST_LISTED)
            paths = joined(trace, paths, file->path);
    }
    if (count)
        *array_push(problems) =
            pool_printf(&trace->pool, "the program was refused %s; allow a file with --file PATH",
                        and_more(trace, paths, count));
}

static void list_violations(struct trace *trace, sentences *problems)
{
    size_t count = trace->violations.count;

    for (size_t i = 0; i < MIN(count, MOST_LISTED); i++)
        *array_push(problems) =
            pool_printf(&trace->pool, "virtual PMU violation: %s", trace->violations.items[i]);
    if (count > MOST_LISTED)
        *array_push(problems) =
            pool_printf(&trace->pool, "%zu more virtual PMU violations", count - MOST_LISTED);
}

void list_problems(struct trace *trace, sentences *problems)
{
    list_syscalls(trace, problems);
    list_refused_files(trace, problems);
    for (size_t i = 0; i < trace->notes.count; i++) {
        if (trace->notes.items[i].kind == NOTE_WARNING)
            *array_push(problems) = trace->notes.items[i].text;
    }
    list_violations(trace, problems);
}

void list_missing_symbols(struct trace *trace, sentences *problems)
{
    const char *paths = "";
    size_t count = 0;
    bool lacks_kernel = false;

    for (size_t i = 0; i < trace->objects->all.count; i++) {
        const struct object *object = trace->objects->all.items[i];

        if (!object->was_named || object->origin != ORIGIN_NONE || object->kind == OBJECT_MEMORY)
            continue;
        lacks_kernel |= object->kind != OBJECT_FILE;
        if (count++ < MOST_LISTED)
            paths = joined(trace, paths, object->path);
    }
    if (count)
        *array_push(problems) = pool_printf(
            &trace->pool,
            "no symbols for %s%s: the trace has none, and the file that ran is not here%s", paths,
            count > MOST_LISTED ? " and others" : "",
            lacks_kernel ? "; `pull --image` takes them from the board's image" : "");
}
