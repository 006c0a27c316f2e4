/* `report --waits --json`. docs/waits.md lists the keys. */
#include "host/report/info.h"
#include "host/report/waits/ranking.h"
#include "host/util/text.h"

static void put_frame(struct json *json, const struct place *place,
                      const struct source_frame *frame)
{
    json_text(json, "function", frame->function->name);
    json_text(json, "file", place->object->path);
    json_text(json, "source", frame->file);
    json_number(json, "line", frame->line);
}

static void put_stack(struct json *json, const struct kept_stack *stack)
{
    json_begin_array(json, "stack");
    for (size_t i = 0; stack && i < stack->depth; i++) {
        for (size_t j = 0; j < stack->places[i]->depth; j++) {
            json_begin_object(json, NULL);
            put_frame(json, stack->places[i], &stack->places[i]->frames[j]);
            json_end_object(json);
        }
    }
    json_end_array(json);
}

static void put_parties(struct json *json, const char *key, const party_list *list, bool are_wakers)
{
    static const char *const endings[WAIT_ENDING_COUNT] = {
        [WAIT_NOT_ENDED] = "nothing",      [WAIT_ENDED_BY_THREAD] = "thread",
        [WAIT_ENDED_BY_SIGNAL] = "signal", [WAIT_ENDED_BY_TIMER] = "timer",
        [WAIT_ENDED_BY_HOST] = "host",
    };

    json_begin_array(json, key);
    for (size_t i = 0; i < list->count; i++) {
        const struct party *party = list->items[i];

        json_begin_object(json, NULL);
        json_number(json, "time", party->time);
        json_number(json, "count", party->count);
        if (are_wakers) {
            json_text(json, "by", endings[party->ending]);
            json_bool(json, "holder", party->is_holder);
        }
        json_text(json, "name", party->name);
        json_begin_array(json, "threads");
        for (size_t j = 0; j < party->threads.count; j++)
            json_number(json, NULL, party->threads.items[j]);
        json_end_array(json);
        put_stack(json, party->stack);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_object(struct json *json, const struct data_object *data)
{
    json_begin_object(json, "object");
    json_text(json, "name", data->name);
    json_text(json, "kind", data_kind_name(data->kind));
    if (data->stack) {
        json_begin_object(json, "site");
        put_frame(json, data->stack->site->place, data->stack->site->frame);
        json_end_object(json);
    }
    json_end_object(json);
}

static void put_row(struct json *json, const struct wait_ranking *ranking,
                    const struct wait_row *row)
{
    json_begin_object(json, NULL);
    json_text(json, "reason", row->reason == reason_cpu ? "cpu" : row->reason);
    json_text(json, "name", row->title);
    json_text(json, "program", row->program);
    json_number(json, "time", row->time);
    json_real(json, "percent", percent(row->time, ranking->time));
    json_number(json, "count", row->count);
    json_number(json, "longest", row->longest);
    json_number(json, "unfinished", row->unfinished);
    if (row->data)
        put_object(json, row->data);
    put_parties(json, "waiters", &row->waiters, false);
    put_parties(json, "wakers", &row->wakers, true);
    json_end_object(json);
}

static void put_life(struct json *json, const struct trace *trace, const struct thread_life *life)
{
    json_begin_object(json, NULL);
    json_number(json, "thread", life->thread->id);
    json_number(json, "process", life->thread->process);
    json_text(json, "name", trace_thread_name(trace, life->thread->id, UINT64_MAX));
    if (life->is_known) {
        json_number(json, "life", life->life);
        json_number(json, "on_cpu", life->on_cpu);
    }
    json_number(json, "off_cpu", life->blocked + life->runnable);
    json_number(json, "blocked", life->blocked);
    json_number(json, "runnable", life->runnable);
    json_end_object(json);
}

static void put_account(struct json *json, const struct trace *trace, enum event_kind kind)
{
    const struct trace_event *event = trace_event_of_kind(trace, kind);
    struct account account = event ? event_account(event) : (struct account){0};

    account_to_json(json, &account);
}

void ranking_print_json(FILE *out, const struct wait_ranking *ranking, struct ranking_limits limits)
{
    struct trace *trace = ranking->trace;
    struct json json = {.out = out};
    size_t shown = ranking_rows_shown(ranking, limits);

    json_begin_object(&json, NULL);
    json_text(&json, "command", trace_command(trace));
    json_bool(&json, "complete", trace_is_complete(trace));
    put_account(&json, trace, EVENT_OFF_CPU);
    json_begin_object(&json, "wake_ups");
    put_account(&json, trace, EVENT_WAKE_UP);
    json_end_object(&json);
    json_number(&json, "time", ranking->time);
    json_number(&json, "time_lost", ranking->time_lost);
    json_begin_array(&json, "waits");
    for (size_t i = 0; i < shown; i++)
        put_row(&json, ranking, ranking->rows.items[i]);
    json_end_array(&json);
    json_begin_array(&json, "threads");
    for (size_t i = 0; i < ranking->threads.count; i++)
        put_life(&json, trace, &ranking->threads.items[i]);
    json_end_array(&json);
    json_end_object(&json);
}
