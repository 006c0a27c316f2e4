/* `info --json`. docs/reports.md lists the keys: add to them freely, and rename none. */
#include "host/report/caveats.h"
#include "host/report/info.h"
#include "host/report/processes.h"
#include "host/report/summary.h"
#include "host/util/text.h"

void account_to_json(struct json *json, const struct account *account)
{
    json_number(json, "samples", account->delivered);
    json_number(json, "samples_taken", account->taken);
    json_number(json, "samples_filtered", account->filtered);
    json_number(json, "samples_lost", account->lost);
    json_number(json, "samples_lost_in_ring", account->lost_in_ring);
    json_number(json, "samples_lost_on_link", account->lost_on_link);
}

static void put_sentences(struct json *json, const char *key, sentences *list)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < list->count; i++)
        json_text(json, NULL, list->items[i]);
    json_end_array(json);
    free(list->items);
}

void caveats_to_json(struct json *json, struct trace *trace, const struct trace_event *event)
{
    sentences caveats = {0};

    list_caveats(trace, event, &caveats);
    put_sentences(json, "caveats", &caveats);
}

static void put_empty_captures(struct json *json, struct trace *trace)
{
    sentences problems = {0};

    list_empty_captures(trace, &problems);
    put_sentences(json, "empty_captures", &problems);
}

static void put_stack(struct json *json, struct trace *trace, u64 thread, struct bytes addresses,
                      u64 time)
{
    struct stack_storage storage;
    struct stack stack =
        trace_stack_of_bytes(trace, thread, addresses, time, STACK_NOT_WALKED, &storage);

    json_begin_array(json, "stack");
    for (size_t i = 0; i < stack.depth; i++)
        json_text(json, NULL, place_function(stack.places[i])->name);
    json_end_array(json);
}

static const char *const causes[] = {"exited",  "signalled",  "timed_out", "stopped",
                                     "refused", "cannot_run", "not_found"};

static void put_crash(struct json *json, struct trace *trace, const struct exit_message *exit)
{
    if (exit->cause != CAUSE_SIGNALLED)
        return;
    json_begin_object(json, "crash");
    json_number(json, "signal", exit->code);
    json_number(json, "thread", exit->thread);
    json_number(json, "address", exit->fault_address);
    put_stack(json, trace, exit->thread, exit->stack, exit->time);
    json_end_object(json);
}

static void put_end(struct json *json, struct trace *trace)
{
    if (trace->has_exit || trace->has_panic)
        json_number(json, "exit_status", (u64)exit_status_of_trace(trace));
    else
        json_text(json, "exit_status", NULL);
    json_text(json, "exit_cause", trace->has_exit ? causes[trace->exit.cause] : NULL);
    json_text(json, "exit_reason", pool_text(&trace->pool, trace->exit.reason));
    put_crash(json, trace, &trace->exit);
    json_text(json, "panic",
              trace->has_panic ? pool_text(&trace->pool, trace->panic.reason) : NULL);
}

static void put_run(struct json *json, struct trace *trace)
{
    const struct run_message *run = &trace->run;

    json_text(json, "command", trace_command(trace));
    json_text(json, "directory", pool_text(&trace->pool, run->directory));
    json_number(json, "wall_time_ns", trace_wall_time(trace));
    json_number(json, "duration_ns", run_duration_ns(trace));
    json_text(json, "call_graph", call_graph_name(trace));
    json_bool(json, "user_stacks_only", run->user_stacks_only);
    json_bool(json, "lossless", run->lossless);
    json_number(json, "seed", run->seed);
    json_bool(json, "deterministic", run->deterministic);
    json_bool(json, "clear_env", run->clear_environment);
}

static void put_machine(struct json *json, struct trace *trace)
{
    const struct run_message *run = &trace->run;
    char *build_id = text_of_hex(run->kernel_build_id);

    json_text(json, "machine", trace->machine);
    json_text(json, "transport", trace->transport);
    json_text(json, "pmu", pmu_kind_names[trace->pmu]);
    json_text(json, "processor", phrase_for_processor(trace));
    json_number(json, "cpus", run->cpu_count);
    json_bool(json, "service_cpu", run->has_service_cpu);
    json_number(json, "nodes", run->node_count);
    json_number(json, "memory", run->memory_size);
    json_number(json, "free_memory", run->free_memory);
    json_number(json, "tsc_hz", run->tsc_hz);
    json_bool(json, "x2apic", run->x2apic);
    json_text(json, "kernel_build_id", build_id);
    free(build_id);
}

static void put_events(struct json *json, struct trace *trace)
{
    static const char *const kinds[] = {"timer", "counter",  "ibs_op",  "ibs_fetch",
                                        "probe", "software", "off_cpu", "wake_up"};
    _Static_assert(ARRAY_SIZE(kinds) == EVENT_KIND_COUNT, "each kind of event has a name");

    json_begin_array(json, "events");
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        const struct trace_event *event = &trace->events[i];
        struct account account = event_account(event);

        if (!event->present)
            continue;
        json_begin_object(json, NULL);
        json_text(json, "name", event->name);
        json_text(json, "kind", kinds[event->kind]);
        json_text(json, "source", event->source);
        json_number(json, "frequency", event->frequency);
        json_number(json, "period", event->period);
        json_bool(json, "modelled", event_is_modelled(trace, event));
        if (event->frequency && frequency_reached(trace, event))
            json_number(json, "frequency_reached", frequency_reached(trace, event));
        account_to_json(json, &account);
        caveats_to_json(json, trace, event);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_samples(struct json *json, struct trace *trace)
{
    struct account account = trace_account(trace);
    struct stack_tally tally = trace_tally_stacks(trace);

    account_to_json(json, &account);
    json_number(json, "sample_bytes", trace->sample_bytes);
    json_number(json, "stacks_complete", tally.by_end[STACK_WHOLE]);
    json_begin_object(json, "stack_ends");
    for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
        json_number(json, stack_end_key(end), tally.by_end[end]);
    json_end_object(json);
    put_events(json, trace);
}

static void put_process_end(struct json *json, struct trace *trace,
                            const struct trace_process *process)
{
    const struct exit_message *end = process_end(trace, process);

    if (end) {
        json_number(json, "ended_ns", trace_ns(trace, end->time));
        json_number(json, "exit_status", (u64)exit_status_of(end));
        json_text(json, "exit_cause", causes[end->cause]);
        put_crash(json, trace, end);
    } else {
        json_text(json, "ended_ns", NULL);
        json_text(json, "exit_status", NULL);
        json_text(json, "exit_cause", process_outlived_first(trace, process) ? "outlived" : NULL);
    }
}

static void put_processes(struct json *json, struct trace *trace)
{
    process_list processes = trace_processes_by_id(trace);

    json_begin_array(json, "processes");
    for (size_t i = 0; i < processes.count; i++) {
        struct trace_process *process = processes.items[i];

        json_begin_object(json, NULL);
        json_number(json, "pid", process->id);
        json_number(json, "parent", process->parent);
        json_text(json, "name", trace_process_name(trace, process->id));
        json_text(json, "command", process_command(trace, process, UINT64_MAX));
        json_begin_array(json, "execs");
        for (size_t j = 0; j < process->execs.count; j++)
            json_text(json, NULL, process->execs.items[j].command);
        json_end_array(json);
        json_number(json, "started_ns", trace_ns(trace, process->born));
        put_process_end(json, trace, process);
        json_end_object(json);
    }
    json_end_array(json);
    free(processes.items);
}

static void put_threads(struct json *json, const struct trace *trace)
{
    json_begin_array(json, "threads");
    for (size_t i = 0; i < trace->threads.count; i++) {
        u32 id = trace->threads.items[i].id;

        json_begin_object(json, NULL);
        json_number(json, "id", id);
        json_number(json, "pid", trace_process_of(trace, id));
        json_text(json, "name", trace_thread_name(trace, id, UINT64_MAX));
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_stack_dumps(struct json *json, struct trace *trace)
{
    static const char *const states[] = {"running", "runnable", "blocked", "idle", "silent"};

    json_begin_array(json, "sniffs");
    for (size_t i = 0; i < trace->stack_dumps.count; i++) {
        const struct stack_dump_message *dump = &trace->stack_dumps.items[i];

        json_begin_object(json, NULL);
        json_number(json, "time_ns", trace_ns(trace, dump->time));
        json_text(json, "state", dump->state < ARRAY_SIZE(states) ? states[dump->state] : NULL);
        json_number(json, "cpu", dump->cpu);
        json_number(json, "thread", dump->thread);
        put_stack(json, trace, dump->thread, dump->stack, dump->time);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_files(struct json *json, const char *key, const struct trace *trace,
                      enum served_how how)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < trace->served.count; i++) {
        if (trace->served.items[i].how == how)
            json_text(json, NULL, trace->served.items[i].path);
    }
    json_end_array(json);
}

static void put_notes(struct json *json, const char *key, const struct trace *trace,
                      enum note_kind kind)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < trace->notes.count; i++) {
        if (trace->notes.items[i].kind == kind)
            json_text(json, NULL, trace->notes.items[i].text);
    }
    json_end_array(json);
}

static void put_statistics(struct json *json, const struct trace *trace)
{
    for (size_t i = 0; i < trace->notes.count; i++) {
        if (trace->notes.items[i].kind == NOTE_STATISTIC)
            json_number(json, trace->notes.items[i].text, trace->notes.items[i].value);
    }
}

void info_print_json(FILE *out, struct trace *trace)
{
    struct json json = {.out = out};

    json_begin_object(&json, NULL);
    /* A board names these keys. Parsers keep the last of two equal ones, so ours follow. */
    put_statistics(&json, trace);
    json_number(&json, "format_version", trace->format_version ?: FORMAT_VERSION);
    json_bool(&json, "complete", trace_is_complete(trace));
    json_number(&json, "frames_lost", trace->sequence.missing);
    json_number(&json, "frames_malformed", trace->frames_malformed);
    put_run(&json, trace);
    put_end(&json, trace);
    put_machine(&json, trace);
    put_samples(&json, trace);
    for (const struct info_part *const *part = info_parts; *part; part++)
        (*part)->add_keys(trace, &json);
    put_processes(&json, trace);
    put_threads(&json, trace);
    put_stack_dumps(&json, trace);
    put_files(&json, "files_packed", trace, SERVED_PACKED);
    put_files(&json, "files_fetched", trace, SERVED_FETCHED);
    put_files(&json, "files_refused", trace, SERVED_REFUSED);
    put_notes(&json, "unsupported_syscalls", trace, NOTE_UNSUPPORTED_SYSCALL);
    put_notes(&json, "warnings", trace, NOTE_WARNING);
    put_empty_captures(&json, trace);
    json_number(&json, "vpmu_violations", trace->violations.count);
    json_end_object(&json);
}
