#include "host/report/processes.h"

#include <inttypes.h>
#include <signal.h>

#include "host/report/stops.h"
#include "host/util/quantity.h"
#include "host/util/text.h"

#define MOST_NAMED    8
#define MOST_INDENTED 24 /* deeper lines give their depth as a number */

/* A place in the list of processes by id, from 1; 0 ends a list of siblings. */
struct kin {
    size_t parent, first_child, next_sibling;
};

/* A process whose parent is unknown becomes a root, under place 0. */
static struct kin *link_kin(const process_list *processes)
{
    struct kin *kin = xcalloc(processes->count + 1, sizeof(*kin));
    struct map places = {0};

    for (size_t place = 1; place <= processes->count; place++) {
        const struct trace_process *process = processes->items[place - 1];

        kin[place].parent = map_get(&places, process->parent, 0).number;
        map_slot(&places, process->id, 0)->number = place;
    }
    for (size_t place = processes->count; place; place--) {
        kin[place].next_sibling = kin[kin[place].parent].first_child;
        kin[kin[place].parent].first_child = place;
    }
    free(places.entries);
    return kin;
}

process_rows process_tree(const struct trace *trace)
{
    process_list processes = trace_processes_by_id(trace);
    struct kin *kin = link_kin(&processes);
    process_rows rows = {0};

    for (size_t place = kin[0].first_child, depth = 0; place;) {
        *array_push(&rows) = (struct process_row){processes.items[place - 1], depth};
        if (kin[place].first_child) {
            place = kin[place].first_child;
            depth++;
            continue;
        }
        for (; place && !kin[place].next_sibling; place = kin[place].parent)
            depth--;
        place = kin[place].next_sibling;
    }
    free(kin);
    free(processes.items);
    return rows;
}

/* With a frame missing, the news of its end may be what was lost. */
bool process_outlived_first(const struct trace *trace, const struct trace_process *process)
{
    return !process_end(trace, process) && trace->has_exit && !trace->sequence.missing;
}

/* Other signals are how processes are told to end. */
static bool is_crash(const struct exit_message *end)
{
    static const u64 signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGSYS};

    for (size_t i = 0; end->cause == CAUSE_SIGNALLED && i < ARRAY_SIZE(signals); i++) {
        if (end->code == signals[i])
            return true;
    }
    return false;
}

process_list processes_that_crashed(const struct trace *trace)
{
    process_list crashed = {0};

    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct exit_message *end = process_end(trace, trace->processes.items[i]);

        if (end && end != &trace->exit && is_crash(end))
            *array_push(&crashed) = trace->processes.items[i];
    }
    return crashed;
}

static size_t count_survivors(const struct trace *trace)
{
    size_t count = 0;

    for (size_t i = 0; i < trace->processes.count; i++)
        count += process_outlived_first(trace, trace->processes.items[i]);
    return count;
}

const char *phrase_for_processes(struct trace *trace)
{
    process_list crashed = processes_that_crashed(trace);
    size_t survivors = count_survivors(trace);
    const char *text = pool_printf(&trace->pool, "%s", grouped(trace->processes.count).text);

    if (crashed.count)
        text =
            pool_printf(&trace->pool, "%s, of which %s crashed", text, grouped(crashed.count).text);
    if (survivors)
        text = pool_printf(&trace->pool, "%s%s %s outlived the first", text,
                           crashed.count ? " and" : ", of which", grouped(survivors).text);
    free(crashed.items);
    return text;
}

const char *phrase_for_process_end(struct trace *trace, const struct trace_process *process)
{
    const struct exit_message *end = process_end(trace, process);

    if (end)
        return phrase_for_end(trace, end);
    return process_outlived_first(trace, process) ? "was killed when the first ended"
                                                  : "has no recorded end";
}

const char *phrase_for_commands(struct trace *trace, struct trace_process *process)
{
    struct buffer line = {0};

    if (process->execs.count < 2)
        return process_command(trace, process, UINT64_MAX);
    for (size_t i = 0; i < process->execs.count; i++) {
        buffer_append(&line, " -> ", i ? strlen(" -> ") : 0);
        buffer_append(&line, process->execs.items[i].command,
                      strlen(process->execs.items[i].command));
    }

    const char *text = pool_string(&trace->pool, bytes_of_buffer(&line));
    free(line.data);
    return text;
}

static const char *id_and_name(struct trace *trace, const struct trace_process *process)
{
    return pool_printf(&trace->pool, "%u (%s)", process->id,
                       trace_process_name(trace, process->id));
}

const char *phrase_for_crash(struct trace *trace, const struct trace_process *process)
{
    return pool_printf(&trace->pool, "process %s %s", id_and_name(trace, process),
                       phrase_for_process_end(trace, process));
}

const char *phrase_for_survivors(struct trace *trace)
{
    const char *names = "";
    size_t count = 0;

    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];

        if (process_outlived_first(trace, process) && count++ < MOST_NAMED)
            names = pool_printf(&trace->pool, "%s%s%s", names, *names ? ", " : "",
                                id_and_name(trace, process));
    }
    if (count > MOST_NAMED)
        names =
            pool_printf(&trace->pool, "%s and %s more", names, grouped(count - MOST_NAMED).text);
    if (!count)
        return NULL;
    return pool_printf(&trace->pool, "%s still running when the first ended, and %s killed: %s",
                       count == 1 ? "a process was" : "these processes were",
                       count == 1 ? "was" : "were", names);
}

/* For a narrow column. */
static const char *word_for_end(struct trace *trace, const struct trace_process *process)
{
    const struct exit_message *end = process_end(trace, process);

    if (!end)
        return process_outlived_first(trace, process) ? "outlived" : "unknown";
    if (end->cause == CAUSE_EXITED)
        return pool_printf(&trace->pool, "%" PRIu64, end->code);
    return end->cause == CAUSE_TIMED_OUT ? "timeout" : signal_name(trace, end->code);
}

static void print_row(const struct screen *screen, struct trace *trace,
                      const struct process_row *row)
{
    const struct exit_message *end = process_end(trace, row->process);
    u64 start = trace_ns(trace, row->process->born);
    u64 until = MAX(start, end ? trace_ns(trace, end->time) : run_duration_ns(trace));
    bool has_length = end || process_outlived_first(trace, row->process);
    int used =
        fprintf(screen->out, "%7u  %9s  %9s  %8s  %*s", row->process->id,
                format_duration(start).text, has_length ? format_duration(until - start).text : "-",
                word_for_end(trace, row->process), 2 * (int)MIN(row->depth, MOST_INDENTED), "");

    if (row->depth > MOST_INDENTED)
        used += fprintf(screen->out, "[%zu] ", row->depth);
    text_print_fitted(screen->out, phrase_for_commands(trace, row->process),
                      screen_room(screen, (size_t)used));
    if (!row->process->execs.count && row->process->parent)
        screen_print(screen, STYLE_FAINT, " (fork)");
    putc('\n', screen->out);
}

void print_process_tree(const struct screen *screen, struct trace *trace)
{
    if (!trace_has_several_processes(trace) && trace_first_process(trace)->execs.count < 2)
        return;

    process_rows rows = process_tree(trace);

    screen_print(screen, STYLE_HEADING, "\n%7s  %9s  %9s  %8s  %s\n", "Process", "Started", "Took",
                 "Status", "Command");
    for (size_t i = 0; i < rows.count; i++)
        print_row(screen, trace, &rows.items[i]);
    free(rows.items);
}

void print_crashed_children(FILE *out, struct trace *trace)
{
    process_list crashed = processes_that_crashed(trace);

    for (size_t i = 0; i < crashed.count; i++) {
        fprintf(out, "\nThe child %s\n", phrase_for_crash(trace, crashed.items[i]));
        print_crash(out, trace, process_end(trace, crashed.items[i]));
    }
    free(crashed.items);
}
