/* `report --waits` for people. */
#include <fnmatch.h>
#include <string.h>

#include "host/report/cpu_use.h"
#include "host/report/info.h"
#include "host/report/mem/table.h"
#include "host/report/waits/ranking.h"
#include "host/util/function_name.h"
#include "host/util/quantity.h"
#include "host/util/sort.h"
#include "host/util/text.h"

#define MOST_PARTIES 3
#define MOST_FRAMES  6
#define MOST_THREADS 24
#define PARTY_INDENT 21

static bool is_users(const struct place *place)
{
    return place->object->times_run || place->object->kind == OBJECT_SCRIPT;
}

/* Such as the five layers between a std::unique_lock and the C library. */
static bool is_standard_wrapper(const struct source_frame *frame)
{
    return !fnmatch("?(<)@(std|core)::*", frame->function->name, FNM_EXTMATCH) ||
           (frame->file && !fnmatch("/@(usr/include|rustc)/*", frame->file, FNM_EXTMATCH));
}

static bool has_script(const struct kept_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        if (stack->places[i]->object->kind == OBJECT_SCRIPT)
            return true;
    }
    return false;
}

static const char *phrase_for_frame(const struct screen *screen, struct pool *pool,
                                    const struct place *place, const struct source_frame *frame)
{
    const char *name = frame->function->name;

    if (!screen->has_full_names)
        names_shorten_apart(pool, &(const char **){&name}, 1);
    if (!frame->file || !is_users(place))
        return name;
    return pool_printf(pool, "%s (%s:%u)", name, basename(frame->file), frame->line);
}

/* Towards main, and without wrappers or a script's interpreter. JSON has the rest. */
static const char *phrase_for_stack(const struct screen *screen, struct pool *pool,
                                    const struct kept_stack *stack)
{
    const char *text = "";
    bool only_script = has_script(stack);
    size_t count = 0;

    for (size_t i = 0; i < stack->depth; i++) {
        const struct place *place = stack->places[i];

        if (i && only_script && place->object->kind != OBJECT_SCRIPT)
            continue;
        for (size_t j = is_users(place) ? 0 : place->depth - 1; j < place->depth; j++) {
            if (count && is_standard_wrapper(&place->frames[j]))
                continue;
            if (count == MOST_FRAMES)
                return pool_printf(pool, "%s < ...", text);
            text = pool_printf(pool, "%s%s%s", text, count++ ? " < " : "",
                               phrase_for_frame(screen, pool, place, &place->frames[j]));
        }
        if (!strcmp(place_function(place)->name, "main"))
            break;
    }
    return text;
}

static const char *phrase_for_threads(struct pool *pool, const struct party *party)
{
    if (party->threads.count == 1)
        return pool_printf(pool, "%s/%u", party->name, party->threads.items[0]);
    return pool_printf(pool, "%s threads named %s", grouped(party->threads.count).text,
                       party->name);
}

static const char *phrase_for_waiter(const struct screen *screen, struct pool *pool,
                                     const struct party *party)
{
    const char *threads = party->name ? phrase_for_threads(pool, party) : "a thread";

    if (!party->stack || !party->stack->depth)
        return threads;
    return pool_printf(pool, "%s in %s", threads, phrase_for_stack(screen, pool, party->stack));
}

static const char *phrase_for_waker(const struct screen *screen, struct pool *pool,
                                    const struct party *party)
{
    static const char *const endings[WAIT_ENDING_COUNT] = {
        [WAIT_NOT_ENDED] = "still waiting at the end",
        [WAIT_ENDED_BY_THREAD] = "woken",
        [WAIT_ENDED_BY_SIGNAL] = "woken",
        [WAIT_ENDED_BY_TIMER] = "woken by a timer",
        [WAIT_ENDED_BY_HOST] = "woken by the host",
    };

    if (!party->name)
        return endings[party->ending];

    const char *threads = phrase_for_threads(pool, party);
    if (party->is_holder && party->ending != WAIT_ENDED_BY_THREAD)
        return pool_printf(pool, "held by %s; %s", threads, endings[party->ending]);

    const char *who = pool_printf(pool, "%s by %s", party->is_holder ? "held" : "woken", threads);
    if (!party->stack)
        return pool_printf(pool, "%s, whose stack was lost", who);
    if (!party->stack->depth)
        return pool_printf(pool, "%s as it exited", who);
    return pool_printf(pool, "%s %s %s", who, party->is_holder ? "until" : "in",
                       phrase_for_stack(screen, pool, party->stack));
}

typedef const char *party_phrase(const struct screen *screen, struct pool *pool,
                                 const struct party *party);

static void print_parties(const struct screen *screen, struct pool *pool, const party_list *list,
                          party_phrase *phrase)
{
    u64 rest = 0;

    for (size_t i = 0; i < MIN(list->count, MOST_PARTIES); i++) {
        screen_print(screen, STYLE_FAINT, "%*s  ", PARTY_INDENT - 2,
                     list->count > 1 ? format_duration(list->items[i]->time).text : "");
        screen_print_wrapped(screen, PARTY_INDENT, phrase(screen, pool, list->items[i]));
    }
    for (size_t i = MOST_PARTIES; i < list->count; i++)
        rest += list->items[i]->time;
    if (rest)
        screen_print(screen, STYLE_FAINT, "%*s  and %s more\n", PARTY_INDENT - 2,
                     format_duration(rest).text, grouped(list->count - MOST_PARTIES).text);
}

static void print_row(const struct screen *screen, const struct wait_ranking *ranking,
                      const struct wait_row *row)
{
    struct pool *pool = &ranking->trace->pool;
    double share = percent(row->time, ranking->time);

    screen_print(screen, style_of_percent(share), "%6.2f%%", share);
    screen_print(screen, STYLE_HEADING, "%*s  %s%s%s", PARTY_INDENT - 9,
                 format_duration(row->time).text,
                 row->reason == reason_cpu ? "waiting for a CPU" : row->reason,
                 row->title ? ": " : "", row->title ?: "");
    if (row->count > 1)
        fprintf(screen->out, ", %s times, at most %s", grouped(row->count).text,
                format_duration(row->longest).text);
    putc('\n', screen->out);
    print_parties(screen, pool, &row->waiters, phrase_for_waiter);
    print_parties(screen, pool, &row->wakers, phrase_for_waker);
    putc('\n', screen->out);
}

static void print_rows(const struct screen *screen, const struct wait_ranking *ranking,
                       struct ranking_limits limits)
{
    size_t shown = ranking_rows_shown(ranking, limits);
    u64 rest = ranking->time;

    if (!ranking->rows.count) {
        fputs("There is no wait to show.\n\n", screen->out);
        return;
    }
    screen_print(screen, STYLE_HEADING, "%7s%*s  %s\n", "Share", PARTY_INDENT - 9, "Time", "Wait");
    for (size_t i = 0; i < shown; i++) {
        print_row(screen, ranking, ranking->rows.items[i]);
        rest -= ranking->rows.items[i]->time;
    }
    if (shown < ranking->rows.count)
        screen_print(screen, STYLE_FAINT, "%6.2f%%%*s  in %s more%s\n\n",
                     percent(rest, ranking->time), PARTY_INDENT - 9, format_duration(rest).text,
                     grouped(ranking->rows.count - shown).text,
                     limits.most_rows ? "" : "; --percent-limit 0 shows all");
}

static int compare_by_life(const void *first, const void *second)
{
    const struct thread_life *one = first, *other = second;

    return order_of(other->life, one->life) ?: order_of(one->thread->id, other->thread->id);
}

static void add_life(struct table *table, struct trace *trace, const struct thread_life *life)
{
    u64 seen = life->on_cpu + life->blocked + life->runnable;

    table_cell(table, "%s", life->is_known ? format_duration(life->life).text : "-");
    table_share(table, life->on_cpu, life->life);
    table_share(table, life->blocked, life->life);
    table_share(table, life->runnable, life->life);
    table_share(table, life->life - MIN(seen, life->life), life->life);
    table_cell(table, "%s/%u", trace_thread_name(trace, life->thread->id, UINT64_MAX),
               life->thread->id);
}

static void print_threads(const struct screen *screen, const struct wait_ranking *ranking)
{
    struct pool *pool = &ranking->trace->pool;
    struct table table = {.pool = pool};
    ARRAY(struct thread_life) lives = {0};
    const char *title = "Threads, over their whole lives";

    for (size_t i = 0; i < ranking->threads.count; i++)
        *array_push(&lives) = ranking->threads.items[i];
    if (lives.count > MOST_THREADS) {
        array_sort(&lives, compare_by_life);
        title = pool_printf(pool, "The %d longest-lived of %s threads", MOST_THREADS,
                            grouped(lives.count).text);
    }
    table_columns(&table, "Life,On CPU,Blocked,Runnable,Unseen,<Thread");
    for (size_t i = 0; i < MIN(lives.count, MOST_THREADS); i++)
        add_life(&table, ranking->trace, &lives.items[i]);
    table_print(&table, screen, title);
    free(lives.items);
}

static void print_account(const struct screen *screen, struct trace *trace, const char *label,
                          enum event_kind kind)
{
    const struct trace_event *event = trace_event_of_kind(trace, kind);
    struct account account = event ? event_account(event) : (struct account){0};

    if (kind == EVENT_OFF_CPU || account.lost)
        print_fact(screen, &(struct fact){label, phrase_for_account(trace, &account)});
}

static void print_heading(const struct screen *screen, const struct wait_ranking *ranking)
{
    struct trace *trace = ranking->trace;
    const char *incomplete = phrase_for_incomplete(trace);

    print_fact(screen, &(struct fact){"Command", trace_command(trace)});
    if (incomplete)
        print_fact(screen, &(struct fact){"Trace",
                                          pool_printf(&trace->pool, "incomplete: %s", incomplete)});
    print_cpu_use(screen, trace);
    print_account(screen, trace, "Waits", EVENT_OFF_CPU);
    if (ranking->time_lost)
        print_fact(screen, &(struct fact){"Missing",
                                          pool_printf(&trace->pool, "the lost waits took %s",
                                                      format_duration(ranking->time_lost).text)});
    print_account(screen, trace, "Wake-ups", EVENT_WAKE_UP);
    print_account(screen, trace, "Blocks", EVENT_PROBE);
    putc('\n', screen->out);
}

void ranking_print(const struct screen *screen, const struct wait_ranking *ranking,
                   struct ranking_limits limits)
{
    print_heading(screen, ranking);
    print_rows(screen, ranking, limits);
    print_threads(screen, ranking);
}
