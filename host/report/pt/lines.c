#include "host/report/pt/lines.h"

#include <string.h>

#include "host/report/pt/timed_calls.h"
#include "host/util/output.h"

#define FLUSH_SIZE    (64 * KIB)
#define ADDRESS_WIDTH 16
#define SECONDS_WIDTH 5
#define NUMBER_ROOM   24

bool lines_are_picked(const struct lines *lines, const struct replayed_thread *thread)
{
    const struct pick *pick =
        thread->stack.count ? pick_around(lines->script->picks, thread_top(thread), NULL) : NULL;

    return pick && (!lines->script->picks_alone || pick->position == thread_top(thread)->position);
}

static void put_aligned(struct lines *lines, const char *start, const char *end, size_t width)
{
    size_t size = (size_t)(end - start);

    lines_put_spaces(lines, width - MIN(width, size));
    lines_put_bytes(lines, start, size);
}

void lines_put_hex(struct lines *lines, u64 number, size_t width)
{
    char digits[NUMBER_ROOM], *end = digits + sizeof(digits), *start = end;

    do
        *--start = "0123456789abcdef"[number % 16];
    while (number /= 16);
    put_aligned(lines, start, end, width);
}

void lines_put_decimal(struct lines *lines, u64 number, unsigned decimals, size_t width)
{
    char digits[NUMBER_ROOM], *end = digits + sizeof(digits), *start = end;

    for (unsigned place = 0; number || place <= decimals; place++, number /= 10) {
        if (place && place == decimals)
            *--start = '.';
        *--start = (char)('0' + number % 10);
    }
    put_aligned(lines, start, end, width);
}

static void make_label(struct lines *lines, struct moment moment)
{
    struct script script = *lines->script;

    free(lines->label);
    script.fields &= BIT(FIELD_TIME) - 1;
    script.without_stacks = true;
    if (!(script.out = open_memstream(&lines->label, &lines->label_size)))
        fail_to_write("a line");
    script_print_start(
        &script,
        &(struct trace_sample){.time = moment.time, .thread = moment.thread, .cpu = moment.cpu},
        "");
    fclose(script.out);
}

/* Always to the nanosecond: most calls are over within a microsecond. */
static void put_time(struct lines *lines, u64 time)
{
    size_t start = lines->text.size;

    if (lines->time_size && time == lines->last.time) {
        lines_put_bytes(lines, lines->time, lines->time_size);
        return;
    }
    lines_put_decimal(lines, trace_ns(lines->script->trace, time), 9, SECONDS_WIDTH + 10);
    lines_put(lines, ": ");
    lines->time_size = lines->text.size - start;
    memcpy(lines->time, lines->text.data + start, lines->time_size);
}

void lines_begin(struct lines *lines, struct moment moment, const char *event)
{
    if (!lines->label || moment.thread != lines->last.thread || moment.cpu != lines->last.cpu ||
        moment.space != lines->last.space)
        make_label(lines, moment);
    lines_put_bytes(lines, lines->label, lines->label_size);
    if (lines_show(lines, FIELD_TIME))
        put_time(lines, moment.time);
    lines->last = moment;
    if (event && lines_show(lines, FIELD_EVENT)) {
        lines_put(lines, event);
        lines_put(lines, ": ");
    }
}

static void put_source_line(struct lines *lines, const struct source_frame *frame)
{
    lines_put(lines, " ");
    lines_put(lines, frame->file ? basename(frame->file) : "??");
    lines_put(lines, ":");
    lines_put_decimal(lines, frame->line, 0, 0);
}

static void put_instruction(struct lines *lines, const struct place *place, u64 address)
{
    union map_value *slot = map_slot(&lines->instructions, address, place->id);

    if (!slot->pointer)
        slot->pointer = (void *)script_instruction(lines->script->trace, place, address);
    lines_put(lines, slot->pointer);
}

void lines_put_code(struct lines *lines, struct replay *replay, u64 address)
{
    if (lines_show(lines, FIELD_IP))
        lines_put_hex(lines, address, lines_are_bare(lines) ? 0 : ADDRESS_WIDTH);

    struct site *site = site_at(replay->sites, address);
    if (lines_show(lines, FIELD_SYM)) {
        lines_put(lines, " ");
        lines_put(lines, site_has_symbol(site) ? site->function->name : "[unknown]");
        if (lines_show(lines, FIELD_SYMOFF) && site_has_symbol(site)) {
            lines_put(lines, "+0x");
            lines_put_hex(lines, address - site->function_start, 0);
        }
    }
    if (lines_show(lines, FIELD_DSO)) {
        lines_put(lines, " (");
        lines_put(lines, site->function->object->path);
        lines_put(lines, ")");
    }
    if (lines_show(lines, FIELD_SRCLINE))
        put_source_line(lines, &site_place(replay->sites, site)->frames[0]);
    if (lines_show(lines, FIELD_INSN) && address)
        put_instruction(lines, site_place(replay->sites, site), address);
}

static void write_text(struct lines *lines)
{
    if (lines->text.size && !fwrite(lines->text.data, lines->text.size, 1, lines->script->out))
        fail_to_write("the output");
    lines->text.size = 0;
}

void lines_end(struct lines *lines)
{
    lines_put_bytes(lines, "\n", 1);
    if (lines->text.size >= FLUSH_SIZE)
        write_text(lines);
}

void lines_tell_gap(struct lines *lines, const struct replay *replay, const char *why)
{
    if (lines_are_bare(lines) || lines->script->picks)
        return;
    lines_begin(lines, moment_of(replay->thread), NULL);
    lines_put(lines, "--- gap: ");
    lines_put(lines, why);
    lines_put(lines, " ---");
    lines_end(lines);
}

void lines_flush(struct lines *lines)
{
    write_text(lines);
    fflush(lines->script->out);
}

void lines_release(struct lines *lines)
{
    free(lines->instructions.entries);
    free(lines->text.data);
    free(lines->label);
}
