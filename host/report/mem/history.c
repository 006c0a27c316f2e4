#include "host/report/mem/history.h"

#include <inttypes.h>

#include "host/report/mem/timeline.h"
#include "host/util/quantity.h"

static const char *moment(const struct page *page, u64 time)
{
    return pool_printf(page->pool, "%s", format_duration(trace_ns(page->trace, time)).text);
}

static void print_stack(const struct page *page, const struct allocation_stack *stack)
{
    const char *label = "Stack";

    for (size_t i = 0; i < stack->depth; i++) {
        for (size_t j = 0; j < stack->places[i]->depth; j++, label = "") {
            const struct source_frame *frame = &stack->places[i]->frames[j];

            page_say(page, label,
                     pool_printf(page->pool, "%s  %s", frame->function->name,
                                 mem_where(page->pool, frame)));
        }
    }
}

void print_object_facts(const struct page *page, const struct mem_object *object)
{
    const struct data_object *data = object->data;

    fputc('\n', page->screen->out);
    page_say(page, "Object",
             pool_printf(page->pool, "#%zu %s: %s, %s at %#" PRIx64 "%s%s", object->rank,
                         data->name, data_kind_name(data->kind), format_size(data->size).text,
                         data->start, data->file ? ", of " : "", data->file ? data->file : ""));
    if (page->trace->spaces.all.count > 1)
        page_say(page, "Process", mem_object_process(page->analysis, data));
    if (data->born)
        page_say(page, "Allocated",
                 pool_printf(page->pool, "at %s, by thread %s", moment(page, data->born),
                             page_thread_label(page, data->thread)));
    if (data->stack)
        print_stack(page, data->stack);
    if (data->died)
        page_say(page, "Freed", pool_printf(page->pool, "at %s", moment(page, data->died)));
    if (object->verdict.key)
        page_say(page, "Verdict", object->verdict.text);
}

static void add_track(struct table *table, const char *thread, const char *what, const u32 *counts,
                      u32 highest)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    char text[TIMELINE_SLOTS * sizeof("█")], *end = text;

    for (size_t slot = 0; slot < TIMELINE_SLOTS; slot++)
        end =
            stpcpy(end, counts[slot] ? bars[(counts[slot] * ARRAY_SIZE(bars) - 1) / highest] : "·");
    table_cell(table, "%s", thread);
    table_cell(table, "%s", what);
    table_cell(table, "%s", text);
}

void print_timeline(const struct page *page)
{
    group_list threads = mem_split(page->analysis, page->whole, by_thread);
    const char *from = moment(page, group_first(page->whole)->time);
    size_t count = page_rows(page, threads.count);
    struct timeline *timelines = pool_alloc(page->pool, count * sizeof(*timelines));
    struct table table = page_table(page, "Thread,<");
    u32 highest = 1;

    table_columns(&table, pool_printf(page->pool, "%s%*s", from, TIMELINE_SLOTS - (int)strlen(from),
                                      moment(page, group_last(page->whole)->time)));
    for (size_t i = 0; i < count; i++) {
        timelines[i] = timeline_of(&threads.items[i], page->whole);
        for (size_t slot = 0; slot < TIMELINE_SLOTS; slot++)
            highest = MAX(highest, MAX(timelines[i].loads[slot], timelines[i].stores[slot]));
    }
    for (size_t i = 0; i < count; i++) {
        add_track(&table, pool_printf(page->pool, "%u", group_first(&threads.items[i])->thread),
                  "loads", timelines[i].loads, highest);
        add_track(&table, "", "stores", timelines[i].stores, highest);
    }
    table_print(&table, page->screen, "Timeline");
}
