/* `report --latency --json`. docs/intel-pt.md lists the keys. */
#include "host/report/pt/latency.h"
#include "host/util/json.h"

static const char *const quantile_keys[QUANTILE_COUNT] = {"min", "median", "p90",
                                                          "p99", "p999",   "max"};

static void put_figure(struct json *json, const char *key, u64 figure, bool is_known)
{
    if (is_known)
        json_number(json, key, figure);
    else
        json_text(json, key, NULL);
}

static void put_ticks(struct json *json, const struct trace *trace, const char *key, u64 ticks)
{
    put_figure(json, key, trace_ticks_to_ns(trace, ticks), pt_has_times(trace));
}

static void put_quantiles(struct json *json, const u64 *quantiles, bool are_known)
{
    for (enum quantile quantile = 0; quantile < QUANTILE_COUNT; quantile++)
        put_figure(json, quantile_keys[quantile], quantiles[quantile], are_known);
}

static void put_histogram(struct json *json, const struct latency *latency)
{
    json_begin_array(json, "histogram");
    for (size_t bits = 0; bits < HISTOGRAM_SIZE; bits++) {
        if (!latency->histogram[bits])
            continue;
        json_begin_object(json, NULL);
        json_number(json, "from", histogram_bound(bits));
        json_number(json, "calls", latency->histogram[bits]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_call(struct json *json, const struct trace *trace, const struct timed_call *call)
{
    json_text(json, "function", call->function->name);
    json_number(json, "pid", trace_process_of(trace, call->thread));
    json_number(json, "thread", call->thread);
    json_number(json, "time", trace_ns(trace, call->time));
    put_ticks(json, trace, "duration", call->ticks);
    json_number(json, "instructions", call->instructions);
}

static void put_cost(struct json *json, const struct trace *trace, struct path_cost cost)
{
    json_number(json, "instructions", cost.instructions);
    json_number(json, "calls", cost.calls);
    put_ticks(json, trace, "self_ns", cost.ticks);
}

static void put_path(struct json *json, const char *key, const function_path *path, size_t first)
{
    json_begin_array(json, key);
    for (size_t i = first; i < path->count; i++)
        json_text(json, NULL, path->items[i]->name);
    json_end_array(json);
}

static void put_excess(struct json *json, const struct trace *trace, const struct excess *excess)
{
    json_begin_object(json, NULL);
    json_text(json, "name", excess->function->name);
    json_text(json, "file", excess->function->object->path);
    put_cost(json, trace, excess->cost);
    json_begin_object(json, "median");
    put_cost(json, trace, excess->usual);
    json_end_object(json);
    put_path(json, "callers", &excess->path, 1);
    json_end_object(json);
}

static void put_slowest(struct json *json, const struct latency *latency)
{
    json_begin_array(json, "slowest");
    for (size_t i = 0; i < latency->slowest.count; i++) {
        const struct slow_call *slow = &latency->slowest.items[i];

        json_begin_object(json, NULL);
        put_call(json, latency->trace, slow->call);
        put_path(json, "branch", &slow->branch, 0);
        json_real(json, "branch_percent", slow->branch_percent);
        json_begin_array(json, "excess");
        for (size_t j = 0; j < slow->excesses.count; j++)
            put_excess(json, latency->trace, &slow->excesses.items[j]);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

void latency_print_json(FILE *out, const struct latency *latency)
{
    struct trace *trace = latency->trace;
    const struct timed_calls *calls = &latency->calls;
    struct json json = {.out = out};

    json_begin_object(&json, NULL);
    json_text(&json, "command", trace_command(trace));
    json_bool(&json, "complete", trace_is_complete(trace));
    json_text(&json, "function", latency->function);
    json_number(&json, "calls", calls->ranked.count);
    json_number(&json, "partial_calls", calls->partial);
    json_number(&json, "gaps", calls->gaps);
    json_text(&json, "ranked_by", calls->by_time ? "duration" : "instructions");
    json_bool(&json, "times_emulated", trace->pmu == PMU_EMULATED);
    json_bool(&json, "times_coarse", !pt_can_time_calls(trace));
    put_quantiles(&json, latency->ns, calls->ranked.count && pt_has_times(trace));
    json_begin_object(&json, "instructions");
    put_quantiles(&json, latency->instructions, calls->ranked.count);
    json_end_object(&json);
    put_histogram(&json, latency);
    put_slowest(&json, latency);
    json_end_object(&json);
}
