#include "host/report/stops.h"

#include <inttypes.h>
#include <signal.h>

#include "host/util/text.h"

#define LINES_AT_LEAF 24
#define LINES_AT_ROOT 8
#define LEAST_FOLDED  3

static void print_frame(FILE *out, size_t number, u64 address, const struct place *place)
{
    for (size_t i = 0; i < place->depth; i++) {
        const struct source_frame *frame = &place->frames[i];

        fprintf(out, "    #%-3zu 0x%016" PRIx64 " %s", number, address, frame->function->name);
        if (frame->file)
            fprintf(out, " at %s:%u", basename(frame->file), frame->line);
        fprintf(out, " (%s)\n", frame->function->inlined ? "inlined" : place->object->name);
    }
}

static size_t repeats_after(const struct stack *stack, size_t first)
{
    size_t next = first + 1;

    while (next < stack->depth && stack->addresses[next] == stack->addresses[first])
        next++;
    return next - first - 1;
}

void print_stack(FILE *out, const struct stack *stack)
{
    for (size_t i = 0, printed = 0; i < stack->depth; i++, printed++) {
        if (printed == LINES_AT_LEAF && stack->depth - i >= LINES_AT_ROOT + LEAST_FOLDED) {
            fprintf(out, "         ... %zu more frames\n", stack->depth - i - LINES_AT_ROOT);
            i = stack->depth - LINES_AT_ROOT;
        }
        print_frame(out, i, stack_address(stack, i), stack->places[i]);

        size_t repeats = repeats_after(stack, i);
        if (repeats >= LEAST_FOLDED) {
            fprintf(out, "         ... the same frame %zu more times\n", repeats);
            i += repeats;
        }
    }
    if (stack->end != STACK_WHOLE && stack->end != STACK_NOT_WALKED)
        fprintf(out, "         (%s)\n", stack_end_phrase(stack->end));
}

static void print_stack_of_bytes(FILE *out, struct trace *trace, u64 thread, struct bytes addresses,
                                 u64 time, u64 end)
{
    struct stack_storage storage;
    struct stack stack = trace_stack_of_bytes(trace, thread, addresses, time, end, &storage);

    if (stack.depth)
        print_stack(out, &stack);
}

void print_stack_dump(FILE *out, struct trace *trace, const struct stack_dump_message *dump)
{
    fprintf(out, "at %.3f s, ", (double)trace_ns(trace, dump->time) / NS_PER_SECOND);
    if (dump->state == DUMP_IDLE_CPU || dump->state == DUMP_SILENT_CPU) {
        fprintf(out, "CPU %" PRIu64 " %s\n", dump->cpu,
                dump->state == DUMP_IDLE_CPU ? "is idle" : "does not answer an NMI");
    } else {
        fprintf(out, "thread %" PRIu64 " (%s) is ", dump->thread,
                trace_thread_name(trace, dump->thread, dump->time));
        if (dump->state == DUMP_BLOCKED)
            fputs("blocked\n", out);
        else
            fprintf(out, "%s CPU %" PRIu64 "\n",
                    dump->state == DUMP_RUNNING ? "running on" : "waiting for", dump->cpu);
    }
    print_stack_of_bytes(out, trace, dump->thread, dump->stack, dump->time, dump->stack_end);
}

void print_crash(FILE *out, struct trace *trace, const struct exit_message *exit)
{
    if (exit->cause != CAUSE_SIGNALLED)
        return;
    fprintf(out, "    in thread %" PRIu64 " (%s)", exit->thread,
            trace_thread_name(trace, exit->thread, exit->time));
    if (exit->fault_address || exit->code == SIGSEGV)
        fprintf(out, ", at address 0x%" PRIx64, exit->fault_address);
    putc('\n', out);
    print_stack_of_bytes(out, trace, exit->thread, exit->stack, exit->time, exit->stack_end);
}

/* Compilers plant UD2 for a trap, and every processor refuses it. */
static bool is_deliberate_trap(const struct place *place)
{
    static const u8 ud2[] = {0x0f, 0x0b};
    const struct segment *segment = segment_find(object_tables(place->object), place->address);
    u64 offset = segment ? place->address - segment->address : 0;

    return segment && offset + sizeof(ud2) <= segment->code.size &&
           !memcmp(segment->code.data + offset, ud2, sizeof(ud2));
}

bool died_of_missing_instruction(struct trace *trace, const struct exit_message *exit)
{
    struct stack_storage storage;

    if (exit->cause != CAUSE_SIGNALLED || exit->code != SIGILL || !exit->fault_address)
        return false;

    struct stack stack =
        trace_stack_of_bytes(trace, exit->thread, exit->stack, exit->time, 0, &storage);
    return !stack.depth || !is_deliberate_trap(stack.places[0]);
}

void print_panic(FILE *out, struct trace *trace)
{
    const struct panic_message *panic = &trace->panic;
    char *registers = text_of_bytes(panic->registers), *rest = registers;

    fprintf(out, "kernel panic on CPU %" PRIu64 ": %s\n", panic->cpu,
            pool_text(&trace->pool, panic->reason));
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (*line)
            fprintf(out, "    %s\n", pool_text(&trace->pool, bytes_of_text(line)));
    }
    free(registers);
    print_stack_of_bytes(out, trace, 0, panic->stack, trace->last_time, STACK_NOT_WALKED);
}
