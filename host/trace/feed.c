/* What each message adds to a trace. A taker returns false if its message is malformed. */
#include "host/trace/embedded.h"
#include "host/trace/jit/files.h"
#include "host/trace/samples.h"
#include "lib/pmu/events.h"
#include "lib/pmu/pebs.h"
#include "lib/string.h"
#include "lib/wire/counters.h"

typedef bool taker(struct trace *trace, const struct frame *frame);

static void saw_time(struct trace *trace, u64 time)
{
    trace->last_time = MAX(trace->last_time, time);
}

/* A one-way link sends most messages several times, each time in a frame of its own. */
static bool is_repeat(struct trace *trace, const struct frame *frame)
{
    union map_value *types = map_slot_of_bytes(&trace->messages_seen, frame->payload);
    u64 bit = BIT(frame->type % 64);
    bool seen = types->number & bit;

    types->number |= bit;
    return seen;
}

static void keep(struct trace *trace, struct bytes *bytes)
{
    *bytes = pool_bytes(&trace->pool, *bytes);
}

static bool take_run(struct trace *trace, const struct frame *frame)
{
    struct run_message run;

    if (!message_decode(&run_layout, frame, &run) || run.cpu_count > MAX_CPUS ||
        run.call_graph > CALL_GRAPH_NONE)
        return false;
    if (trace->has_run)
        return true;
    keep(trace, &run.kernel_build_id);
    keep(trace, &run.command);
    keep(trace, &run.directory);
    trace->run = run;
    trace->has_run = true;
    trace_first_process(trace);
    trace->start_time = MAX(trace->start_time, run.start_time);
    trace->objects->kernel_build_id = run.kernel_build_id;
    return true;
}

static bool take_cpu(struct trace *trace, const struct frame *frame)
{
    struct cpu_message message;

    if (!message_decode(&cpu_layout, frame, &message) || message.cpu >= MAX_CPUS ||
        message.node >= MAX_CPUS)
        return false;
    if (trace->cpus[message.cpu])
        return true;

    struct trace_cpu *cpu = trace->cpus[message.cpu] = pool_alloc(&trace->pool, sizeof(*cpu));
    cpu->node = message.node;
    cpuid_from_bytes(&cpu->cpuid, message.cpuid);
    cpu->ibs = ibs_caps_of(&cpu->cpuid);
    cpu->pebs = pmu_caps_of(&cpu->cpuid).pebs_design;
    return true;
}

static bool take_event(struct trace *trace, const struct frame *frame)
{
    struct event_message message;

    if (!message_decode(&event_layout, frame, &message) || message.event >= MAX_EVENTS ||
        message.kind >= EVENT_KIND_COUNT)
        return false;

    struct trace_event *event = &trace->events[message.event];
    event->present = true;
    event->kind = (enum event_kind)message.kind;
    event->frequency = message.frequency;
    event->period = message.period;
    event->precision = (u8)MIN(message.precision, PRECISION_EVEN);
    event->has_accesses = message.has_accesses;
    event->counts_cycles = message.generic == GENERIC_CYCLES;
    if (message.group && (event->counts_cycles || message.generic == GENERIC_INSTRUCTIONS))
        event->ipc_group = message.group << 8 | (u8)message.rings;
    event->name = pool_text(&trace->pool, message.name);
    event->source = pool_text(&trace->pool, message.source);
    return true;
}

static bool take_thread(struct trace *trace, const struct frame *frame)
{
    struct thread_message message;

    if (!message_decode(&thread_layout, frame, &message))
        return false;
    saw_time(trace, message.time);
    return is_repeat(trace, frame) || threads_take(trace, &message);
}

static bool take_thread_time(struct trace *trace, const struct frame *frame)
{
    struct thread_time_message message;

    return message_decode(&thread_time_layout, frame, &message) &&
           threads_take_time(trace, &message);
}

static bool take_process(struct trace *trace, const struct frame *frame)
{
    struct process_message message;

    if (!message_decode(&process_layout, frame, &message))
        return false;
    saw_time(trace, message.time);
    return is_repeat(trace, frame) || processes_take(trace, &message);
}

static bool take_space(struct trace *trace, const struct frame *frame)
{
    struct space_message message;

    return message_decode(&space_layout, frame, &message) &&
           (is_repeat(trace, frame) ||
            spaces_copy(&trace->spaces, message.space, message.original, message.time));
}

static struct object *object_of_mapping(struct trace *trace, const struct mapping_message *message)
{
    static const char *const names[] = {
        [MAPPING_NONE] = "[unknown]", [MAPPING_ANONYMOUS] = "[anon]", [MAPPING_STACK] = "[stack]",
        [MAPPING_HEAP] = "[heap]",    [MAPPING_VDSO] = "[vdso]",
    };

    if (message->kind == MAPPING_FILE)
        return objects_get(trace->objects, OBJECT_FILE, message->path, message->hash);
    return objects_get(trace->objects, message->kind == MAPPING_VDSO ? OBJECT_VDSO : OBJECT_MEMORY,
                       bytes_of_text(names[message->kind]), (struct bytes){0});
}

static bool take_mapping(struct trace *trace, const struct frame *frame)
{
    struct mapping_message message;

    if (!message_decode(&mapping_layout, frame, &message) || message.kind > MAPPING_VDSO)
        return false;
    if (is_repeat(trace, frame))
        return true;

    struct mapping mapping = {
        .thread = (u32)message.thread,
        .space = spaces_get(&trace->spaces, message.space),
        .time = message.time,
        .start = message.start,
        .size = message.size,
        .offset = message.offset,
        .kind = (enum mapping_kind)message.kind,
        .access = (u8)message.access,
        .object = object_of_mapping(trace, &message),
    };
    const struct mapping *kept = spaces_map(&trace->spaces, &mapping);

    threads_note_mapping(trace, kept);
    processes_note_mapping(kept);
    saw_time(trace, message.time);
    return true;
}

static bool take_jit_data(struct trace *trace, const struct frame *frame)
{
    struct jit_data_message message;

    return message_decode(&jit_data_layout, frame, &message) && jit_files_take(trace, &message);
}

static void count_sample(struct trace *trace, const struct sample *sample)
{
    trace->events[sample->event].present = true;
    trace->events[sample->event].delivered++;
    trace->latest_sample = MAX(trace->latest_sample, sample->time);
    trace->sample_disorder = MAX(trace->sample_disorder, trace->latest_sample - sample->time);
    if (trace->on_sample)
        trace_visit_sample(trace, sample, trace->on_sample, trace->on_sample_context);
}

static bool take_samples(struct trace *trace, const struct frame *frame)
{
    const struct sample *sample;
    bool sound = true;

    trace->sample_bytes += frame->payload.size + FRAME_OVERHEAD;
    /* One that builds on a missing frame is sound, and its samples are lost with that one. */
    if (!sample_decoder_begin(trace->decoder, frame->payload))
        return trace->sequence.missing || trace->frames_malformed;
    while ((sample = sample_decode(trace->decoder))) {
        if (sample->event < MAX_EVENTS)
            count_sample(trace, sample);
        else
            sound = false;
    }
    saw_time(trace, trace->latest_sample);
    return sound && trace->decoder->in_step;
}

static bool take_totals(struct trace *trace, const struct frame *frame)
{
    struct totals_message totals;

    if (!message_decode(&totals_layout, frame, &totals) || totals.event >= MAX_EVENTS)
        return false;

    struct trace_event *event = &trace->events[totals.event];
    if (frame->sequence >= event->totals_sequence) {
        event->present = true;
        event->totals = totals;
        event->totals_sequence = frame->sequence;
    }
    return true;
}

static bool take_note(struct trace *trace, const struct frame *frame)
{
    struct note_message message;

    if (!message_decode(&note_layout, frame, &message))
        return false;
    if (message.kind > NOTE_STATISTIC)
        return true;

    const char *text = pool_text(&trace->pool, message.text);
    if (message.kind == NOTE_STATISTIC && !strcmp(text, "program_start_time")) {
        trace->start_time = MAX(trace->start_time, message.value);
        return true;
    }

    union map_value *index = map_slot(&trace->note_indexes, (uintptr_t)text, message.kind);
    if (!index->number) {
        *array_push(&trace->notes) = (struct trace_note){(enum note_kind)message.kind, 0, text};
        index->number = trace->notes.count;
    }
    trace->notes.items[index->number - 1].value = message.value;
    return true;
}

static bool take_stack_dump(struct trace *trace, const struct frame *frame)
{
    struct stack_dump_message dump;

    if (!message_decode(&stack_dump_layout, frame, &dump))
        return false;
    keep(trace, &dump.stack);
    *array_push(&trace->stack_dumps) = dump;
    saw_time(trace, dump.time);
    return true;
}

static bool take_exit(struct trace *trace, const struct frame *frame)
{
    struct exit_message exit;

    if (!message_decode(&exit_layout, frame, &exit) || exit.cause > CAUSE_NOT_FOUND)
        return false;
    if (trace->has_exit)
        return true;
    keep(trace, &exit.stack);
    keep(trace, &exit.reason);
    trace->exit = exit;
    trace->has_exit = true;
    saw_time(trace, exit.time);
    return true;
}

static bool take_panic(struct trace *trace, const struct frame *frame)
{
    struct panic_message panic;

    if (!message_decode(&panic_layout, frame, &panic))
        return false;
    if (trace->has_panic)
        return true;
    keep(trace, &panic.reason);
    keep(trace, &panic.registers);
    keep(trace, &panic.stack);
    trace->panic = panic;
    trace->has_panic = true;
    return true;
}

static bool take_end(struct trace *trace, const struct frame *frame)
{
    (void)frame;
    trace->has_end = true;
    jit_files_finish(trace);
    return true;
}

static bool take_pt_setup(struct trace *trace, const struct frame *frame)
{
    return message_decode(&pt_setup_layout, frame, &trace->pt_setup);
}

static bool take_branch_setup(struct trace *trace, const struct frame *frame)
{
    struct branch_setup_message setup;

    if (!message_decode(&branch_setup_layout, frame, &setup) || setup.design >= LBR_DESIGN_COUNT)
        return false;
    trace->branch_setup = setup;
    return true;
}

/* The host goes by CPUID, and the kernel by a trial. Either may be heard first. */
static void settle_pmu(struct trace *trace)
{
    if (trace->pmu == PMU_HARDWARE && trace->counters_stand_still)
        trace->pmu = PMU_NONE;
}

static bool take_counter_presence(struct trace *trace, const struct frame *frame)
{
    struct counter_presence_message presence;

    if (!message_decode(&counter_presence_layout, frame, &presence))
        return false;
    trace->counters_stand_still = !presence.they_count;
    settle_pmu(trace);
    return true;
}

static bool take_machine(struct trace *trace, const struct frame *frame)
{
    struct machine_message machine;

    if (!message_decode(&machine_layout, frame, &machine) || machine.pmu > PMU_HARDWARE)
        return false;
    trace->pmu = (enum pmu_kind)machine.pmu;
    settle_pmu(trace);
    trace->machine = pool_text(&trace->pool, machine.name);
    trace->transport = pool_text(&trace->pool, machine.transport);
    return true;
}

static bool take_served(struct trace *trace, const struct frame *frame)
{
    struct served_message served;

    if (!message_decode(&served_layout, frame, &served) || served.how > UINT8_MAX)
        return false;
    if (!is_repeat(trace, frame))
        *array_push(&trace->served) = (struct trace_served){
            (enum served_how)served.how, served.size, pool_text(&trace->pool, served.path),
            pool_bytes(&trace->pool, served.path)};
    return true;
}

static bool take_violation(struct trace *trace, const struct frame *frame)
{
    struct violation_message violation;

    if (!message_decode(&violation_layout, frame, &violation))
        return false;
    *array_push(&trace->violations) = pool_text(&trace->pool, violation.text);
    return true;
}

static bool take_symbols(struct trace *trace, const struct frame *frame)
{
    return embedded_add(trace->objects, frame);
}

static bool take_missing_names(struct trace *trace, const struct frame *frame)
{
    struct missing_names_message message;

    if (!message_decode(&missing_names_layout, frame, &message))
        return false;
    message.sentence = pool_bytes(&trace->pool, message.sentence);
    *array_push(&trace->missing_names) = message;
    return true;
}

static bool take_seal(struct trace *trace, const struct frame *frame)
{
    (void)frame;
    trace->sealed = true;
    return true;
}

static taker *const kernel_takers[MESSAGE_TYPE_COUNT] = {
    [MSG_RUN] = take_run,
    [MSG_CPU] = take_cpu,
    [MSG_EVENT] = take_event,
    [MSG_THREAD] = take_thread,
    [MSG_MAPPING] = take_mapping,
    [MSG_SAMPLES] = take_samples,
    [MSG_TOTALS] = take_totals,
    [MSG_NOTE] = take_note,
    [MSG_STACK_DUMP] = take_stack_dump,
    [MSG_EXIT] = take_exit,
    [MSG_PANIC] = take_panic,
    [MSG_END] = take_end,
    [MSG_SPACE] = take_space,
    [MSG_PROCESS] = take_process,
    [MSG_THREAD_TIME] = take_thread_time,
    [MSG_JIT_DATA] = take_jit_data,
    [MSG_PYTHON] = python_take_interpreter,
    [MSG_PYTHON_CODE] = python_take_code,
    [MSG_COUNTER_PRESENCE] = take_counter_presence,
    [MSG_PT_SETUP] = take_pt_setup,
    [MSG_BRANCH_SETUP] = take_branch_setup,
};

static taker *const host_takers[MESSAGE_TYPE_COUNT] = {
    [MSG_MACHINE] = take_machine,     [MSG_SERVED] = take_served,
    [MSG_VIOLATION] = take_violation, [MSG_SYMBOLS] = take_symbols,
    [MSG_PATH_COUNTS] = take_symbols, [MSG_SEAL] = take_seal,
    [MSG_NOTE] = take_note,           [MSG_MISSING_NAMES] = take_missing_names,
};

/* The first frame from the kernel says which run this is. */
static bool is_new(struct trace *trace, const struct frame *frame)
{
    if (!trace->sequence.next)
        trace->run_id = frame->run;
    return frame->run == trace->run_id && sequence_accept(&trace->sequence, frame->sequence);
}

bool trace_feed(struct trace *trace, const struct frame *frame)
{
    if (frame->type >= MESSAGE_TYPE_COUNT || (!frame->from_host && !is_new(trace, frame)))
        return false;

    taker *take = (frame->from_host ? host_takers : kernel_takers)[frame->type];
    trace->format_version = MAX(trace->format_version, frame->version);
    trace->frames_of_type[frame->type]++;
    if (take && !take(trace, frame))
        trace->frames_malformed++;
    return true;
}
