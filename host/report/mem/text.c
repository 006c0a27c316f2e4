#include "host/util/text.h"
#include "host/report/mem/breakdowns.h"
#include "host/report/mem/history.h"
#include "host/report/mem/rankings.h"
#include "host/report/mem/views.h"

static void print_header(const struct page *page)
{
    const struct mem_analysis *analysis = page->analysis;
    struct trace *trace = page->trace;

    page_say(page, "Command", trace_command(trace));
    for (const struct trace_event *event = trace->events; event < trace->events + MAX_EVENTS;
         event++) {
        struct account account = event_account(event);

        if (event_has_accesses(event) || event->kind == EVENT_IBS_FETCH) {
            page_say(page, "Event", phrase_for_event(trace, event));
            page_say(page, "Samples", phrase_for_account(trace, &account));
        }
    }
    if (analysis->samples_accesses || analysis->all.tally.samples)
        page_say(page, "Accesses",
                 pool_printf(
                     page->pool,
                     "%s loads and stores of the program; left out: %s other ops, %s in the kernel",
                     grouped(analysis->all.tally.samples).text,
                     grouped(analysis->ops_without_access).text,
                     grouped(analysis->ops_in_kernel).text));
    if (analysis->merged_stores)
        page_say(page, "Updates",
                 pool_printf(page->pool,
                             "%s stores are left out, since their instructions also read: those "
                             "count once, by their loads, as both",
                             grouped(analysis->merged_stores).text));
    if (analysis->fetches_in_kernel)
        page_say(page, "Fetches",
                 pool_printf(page->pool, "left out: %s in the kernel",
                             grouped(analysis->fetches_in_kernel).text));
    if (analysis->is_modelled)
        page_say(page, "Modelled",
                 "data sources, misses and latencies come from the virtual PMU's model");
    for (size_t i = 0; i < analysis->cautions.count; i++)
        page_say(page, "Caution", analysis->cautions.items[i]);
}

static void print_verdicts(const struct page *page)
{
    size_t shown = 0;

    for (size_t i = 0; i < page->analysis->objects.count && shown < page->most_rows; i++) {
        const struct mem_object *object = &page->analysis->objects.items[i];

        if (!object->verdict.key)
            continue;
        if (!shown++)
            screen_print(page->screen, STYLE_HEADING, "\nVerdicts\n");
        screen_print(page->screen, STYLE_HOT, "  #%zu %s", object->rank, object->data->name);
        fprintf(page->screen->out, "  %s\n    ", mem_object_where(page->pool, object->data));
        screen_print_wrapped(page->screen, strlen("    "), object->verdict.text);
    }
}

void mem_print(const struct screen *screen, const struct mem_view *view)
{
    struct mem_analysis *analysis = view->analysis;
    const struct mem_object *object = view->object;
    const struct page page = {screen,
                              analysis,
                              analysis->trace,
                              &analysis->pool,
                              object ? &object->group : &analysis->all,
                              view->most_rows};

    print_header(&page);
    if (object) {
        print_object_facts(&page, object);
        print_timeline(&page);
    } else {
        print_verdicts(&page);
        print_object_ranking(&page);
        print_site_ranking(&page);
    }
    print_field_ranking(&page);
    print_code_ranking(&page, object != NULL);
    print_thread_ranking(&page, !object);
    print_breakdown(&page, by_source);
    print_breakdown(&page, by_tlb);
    print_node_table(&page);
    print_shared_lines(&page, object ? object->data : NULL);
    if (!object)
        print_fetch_ranking(&page);
}
