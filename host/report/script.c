#include "host/report/script.h"

#include <inttypes.h>
#include <string.h>

#include "host/elf/disassembly.h"
#include "host/report/sources.h"
#include "host/trace/branches.h"
#include "host/trace/object_code.h"
#include "host/trace/precise.h"

struct printing {
    const struct script *script;
    const char *events[MAX_EVENTS]; /* NULL for one that was not chosen */
};

const char *const script_field_names[] = {"comm",   "pid",      "tid",    "cpu",     "time",
                                          "period", "event",    "ip",     "sym",     "symoff",
                                          "dso",    "srcline",  "insn",   "brstack", "brstacksym",
                                          "addr",   "data_src", "weight", NULL};

static bool shows(const struct script *script, enum script_field field)
{
    return script->fields & BIT(field);
}

const char *event_word(struct trace *trace, const struct trace_event *event)
{
    return pool_printf(&trace->pool, "%s%s", event->name,
                       event_is_modelled(trace, event) ? "(modelled)" : "");
}

static void print_time(const struct script *script, u64 time)
{
    u64 ns = trace_ns(script->trace, time), fraction = ns % NS_PER_SECOND;

    fprintf(script->out, "%5" PRIu64 ".%0*" PRIu64 ": ", ns / NS_PER_SECOND, script->in_ns ? 9 : 6,
            script->in_ns ? fraction : fraction / NS_PER_US);
}

void script_print_start(const struct script *script, const struct trace_sample *sample,
                        const char *event)
{
    FILE *out = script->out;
    u32 process = trace_process_of(script->trace, sample->thread);

    if (shows(script, FIELD_COMM))
        fprintf(out, "%*s ", script->without_stacks ? 16 : 0,
                trace_thread_name(script->trace, sample->thread, sample->time));
    if (shows(script, FIELD_PID) && shows(script, FIELD_TID))
        fprintf(out, "%5u/%-5u ", process, sample->thread);
    else if (shows(script, FIELD_PID) || shows(script, FIELD_TID))
        fprintf(out, "%5u ", shows(script, FIELD_PID) ? process : sample->thread);
    if (shows(script, FIELD_CPU))
        fprintf(out, "[%03u] ", sample->cpu);
    if (shows(script, FIELD_TIME))
        print_time(script, sample->time);
    if (shows(script, FIELD_PERIOD))
        fprintf(out, "%10" PRIu64 " ", sample->period);
    if (shows(script, FIELD_EVENT))
        fprintf(out, "%s: ", event);
}

const char *script_instruction(struct trace *trace, const struct place *place, u64 address)
{
    struct bytes code = object_code_at(place->object, place->address);

    return pool_printf(&trace->pool, "  %s",
                       code.size ? instruction_format(code, address).text : "(no code)");
}

static void print_frame(const struct script *script, u64 address, const struct place *place,
                        const struct source_frame *frame, bool is_return)
{
    FILE *out = script->out;
    const struct object *object = place->object;

    if (shows(script, FIELD_IP))
        fprintf(out, "%16" PRIx64, address);
    if (shows(script, FIELD_SYM)) {
        fprintf(out, " %s",
                place->symbol || frame->function->inlined ? frame->function->name : "[unknown]");
        if (shows(script, FIELD_SYMOFF) && place->symbol)
            fprintf(out, "+0x%" PRIx64, place->address + is_return - place->symbol->start);
    }
    /* The tools that fold this output know the kernel by perf's name for it. */
    if (shows(script, FIELD_DSO))
        fprintf(out, " (%s)",
                frame->function->inlined        ? "inlined"
                : object->kind == OBJECT_KERNEL ? "[kernel.kallsyms]"
                                                : object->path);
    if (shows(script, FIELD_INSN) && !is_return && frame == &place->frames[place->depth - 1])
        fputs(script_instruction(script->trace, place, address), out);
    if (shows(script, FIELD_SRCLINE))
        fprintf(out, "\n  %s:%u", frame->file ? basename(frame->file) : "??", frame->line);
}

static void print_leaf(const struct script *script, u64 address, const struct place *place)
{
    print_frame(script, address, place, &place->frames[place->depth - 1], false);
}

static void print_call_chain(const struct script *script, const struct stack *stack)
{
    bool hides_inlined = script->options->inlining == INLINED_HIDDEN || !shows(script, FIELD_SYM);

    putc('\n', script->out);
    for (size_t i = 0; i < stack->depth; i++) {
        const struct place *place = stack->places[i];

        for (size_t j = hides_inlined ? place->depth - 1 : 0; j < place->depth; j++) {
            putc('\t', script->out);
            print_frame(script, stack_address(stack, i), place, &place->frames[j],
                        i != 0 && i != stack->kernel_depth);
            putc('\n', script->out);
        }
    }
}

static void print_branch_end(FILE *out, u64 address, const struct place *place, bool by_name)
{
    if (!by_name)
        fprintf(out, "0x%" PRIx64 "/", address);
    else if (place && place->symbol)
        fprintf(out, "%s+0x%" PRIx64 "/", place_function(place)->name,
                place->address - place->symbol->start);
    else
        fputs("[unknown]/", out);
}

/* FROM/TO/M or P/in a transaction/aborted/CYCLES, newest first. */
static void print_branches(const struct script *script, const struct trace_sample *sample,
                           bool by_name)
{
    const char *verdicts =
        script->trace->branch_setup.features & LBR_HAS_MISPREDICTIONS ? "PM" : "--";

    for (size_t age = 0; age < sample->branch_count; age++) {
        struct named_branch branch = trace_branch(script->trace, sample, age);

        putc(' ', script->out);
        print_branch_end(script->out, branch.raw.from, branch.from, by_name);
        print_branch_end(script->out, branch.raw.to, branch.to, by_name);
        fprintf(script->out, "%c/-/-/%u ", verdicts[branch.raw.mispredicted], branch.raw.cycles);
    }
}

/* A sample that is of no load or store has zeros, as in perf. */
static void print_access(const struct script *script, const struct trace_sample *sample)
{
    struct sampled_op op = {0};

    trace_sampled_op(script->trace, sample, &op);
    if (shows(script, FIELD_ADDR))
        fprintf(script->out, "%16" PRIx64 " ", op.linear);
    if (shows(script, FIELD_DATA_SRC))
        fprintf(script->out, "%-13s ", data_source_names[op.source].key);
    if (shows(script, FIELD_WEIGHT))
        fprintf(script->out, "%5u ", MAX(op.latency, op.load_to_use));
}

static void print_sample(void *context, const struct trace_sample *sample)
{
    const struct printing *printing = context;
    const struct script *script = printing->script;
    const struct stack *stack = &sample->stack;

    if (!printing->events[sample->event] ||
        !filter_accepts(&script->options->filter, script->trace, sample))
        return;
    script_print_start(script, sample, printing->events[sample->event]);
    if (script->fields & (BIT(FIELD_ADDR) | BIT(FIELD_DATA_SRC) | BIT(FIELD_WEIGHT)))
        print_access(script, sample);
    if (script->fields & FRAME_FIELDS && !script->without_stacks)
        print_call_chain(script, stack);
    else if (stack->depth)
        print_leaf(script, stack->addresses[0], stack->places[0]);
    else
        print_leaf(script, 0, trace_unknown_place(script->trace));
    if (shows(script, FIELD_BRSTACK))
        print_branches(script, sample, false);
    if (shows(script, FIELD_BRSTACKSYM))
        print_branches(script, sample, true);
    putc('\n', script->out);
}

void script_print_samples(const struct script *script)
{
    struct trace *trace = script->trace;
    struct printing printing = {.script = script};
    u64 chosen = chosen_events(trace, &script->options->filter);

    for (size_t i = 0; i < MAX_EVENTS; i++)
        printing.events[i] = chosen & BIT(i) ? event_word(trace, &trace->events[i]) : NULL;
    trace_each_sample_by_time(trace, print_sample, &printing);
}
