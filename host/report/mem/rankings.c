#include "host/report/mem/rankings.h"

#include <inttypes.h>

#include "host/util/quantity.h"
#include "host/util/text.h"

#define FEW_OBJECTS 3

static const char *ranked_title(const struct page *page, const char *what, size_t count)
{
    const char *order = page->analysis->ranking == RANK_BY_LATENCY ? "latency" : "accesses";

    if (count <= page->most_rows)
        return pool_printf(page->pool, "%s, by %s", what, order);
    return pool_printf(page->pool, "%s, by %s (%" PRIu64 " of %s)", what, order, page->most_rows,
                       grouped(count).text);
}

void print_object_ranking(const struct page *page)
{
    struct table table = page_table(page, "#," TALLY_COLUMNS ",Threads,Size,<Kind");
    size_t count = page->analysis->objects.count;
    bool with_process = page->trace->spaces.all.count > 1;

    table_columns(&table, with_process ? "<Process,<Object,<Where" : "<Object,<Where");
    for (size_t i = 0; i < page_rows(page, count); i++) {
        const struct mem_object *object = &page->analysis->objects.items[i];

        table_count(&table, object->rank);
        page_add_tally(page, &table, &object->group.tally);
        table_count(&table, object->group.tally.threads);
        table_cell(&table, "%s", format_size(object->data->size).text);
        table_cell(&table, "%s", data_kind_name(object->data->kind));
        if (with_process)
            table_cell(&table, "%s", mem_object_process(page->analysis, object->data));
        table_cell(&table, "%s", object->data->name);
        table_cell(&table, "%s", mem_object_where(page->pool, object->data));
    }
    table_print(&table, page->screen, ranked_title(page, "Objects", count));
}

void print_site_ranking(const struct page *page)
{
    struct table table = page_table(page, TALLY_COLUMNS ",Calls,Bytes,<Site,<Where");
    group_list sites = mem_split(page->analysis, page->whole, by_site);

    for (size_t i = 0; i < page_rows(page, sites.count); i++) {
        const struct allocation_site *site = group_first(&sites.items[i])->object->stack->site;

        page_add_tally(page, &table, &sites.items[i].tally);
        table_count(&table, site->allocations);
        table_cell(&table, "%s", format_size(site->bytes).text);
        table_cell(&table, "%s", site->frame->function->name);
        table_cell(&table, "%s", mem_site_where(page->pool, site));
    }
    table_print(&table, page->screen, ranked_title(page, "Allocation sites", sites.count));
}

void print_field_ranking(const struct page *page)
{
    struct table table = page_table(page, TALLY_COLUMNS ",Threads,Offset,<Field");
    group_list fields = mem_split(page->analysis, page->whole, by_field);

    for (size_t i = 0; i < page_rows(page, fields.count); i++) {
        const struct field *field = group_first(&fields.items[i])->field;

        page_add_tally(page, &table, &fields.items[i].tally);
        table_count(&table, fields.items[i].tally.threads);
        table_count(&table, field->offset);
        table_cell(&table, "%s", field->name);
    }
    table_print(&table, page->screen, ranked_title(page, "Fields", fields.count));
}

void print_code_ranking(const struct page *page, bool as_lines)
{
    struct table table = page_table(page, TALLY_COLUMNS ",<Function,<Where");
    group_list code = mem_split(page->analysis, page->whole, as_lines ? by_line : by_function);

    for (size_t i = 0; i < page_rows(page, code.count); i++) {
        const struct place *place = group_first(&code.items[i])->place;

        page_add_tally(page, &table, &code.items[i].tally);
        table_cell(&table, "%s",
                   (as_lines ? place->frames->function : place_function(place))->name);
        table_cell(&table, "%s",
                   as_lines ? mem_where(page->pool, place->frames) : place->object->name);
    }
    table_print(&table, page->screen,
                ranked_title(page, as_lines ? "Code that touches it" : "Functions", code.count));
}

static const char *list_objects(const struct page *page, const struct group *thread)
{
    group_list objects = mem_split(page->analysis, thread, by_object);
    const char *text = "";

    for (size_t i = 0; i < MIN(objects.count, FEW_OBJECTS); i++)
        text = pool_printf(page->pool, "%s%s#%zu %.0f%%", text, i ? ", " : "",
                           mem_object_of(page->analysis, group_first(&objects.items[i]))->rank,
                           percent(objects.items[i].tally.samples, thread->tally.samples));
    return text;
}

static const char *list_nodes(const struct page *page, const struct group *thread)
{
    group_list nodes = group_split(page->pool, thread, by_cpu_node, RANK_BY_KEY);
    const char *text = "";

    for (size_t i = 0; i < nodes.count; i++)
        text = pool_printf(page->pool, "%s%s%u", text, i ? "," : "",
                           group_first(&nodes.items[i])->cpu_node);
    return text;
}

void print_thread_ranking(const struct page *page, bool with_objects)
{
    struct table table = page_table(page, TALLY_COLUMNS ",Nodes,<Thread");
    group_list threads = mem_split(page->analysis, page->whole, by_thread);

    table_columns(&table, with_objects ? "<Objects" : "");
    for (size_t i = 0; i < page_rows(page, threads.count); i++) {
        page_add_tally(page, &table, &threads.items[i].tally);
        table_cell(&table, "%s", list_nodes(page, &threads.items[i]));
        table_cell(&table, "%s", page_thread_label(page, group_first(&threads.items[i])->thread));
        if (with_objects)
            table_cell(&table, "%s", list_objects(page, &threads.items[i]));
    }
    table_print(&table, page->screen, ranked_title(page, "Threads", threads.count));
}

void print_fetch_ranking(const struct page *page)
{
    const struct mem_analysis *analysis = page->analysis;
    struct table table =
        page_table(page, "Samples,L1 miss,L2 miss,L1 TLB miss,L2 TLB miss,Mean,<Function,<File");

    for (size_t i = 0; i < page_rows(page, analysis->fetches.count); i++) {
        const struct fetch_row *row = &analysis->fetches.items[i];

        table_count(&table, row->samples);
        table_share(&table, row->cache_misses,
                    analysis->knows_fetch_cache_misses ? row->samples : 0);
        table_share(&table, row->l2_misses, row->samples);
        table_share(&table, row->l1_tlb_misses, row->samples);
        table_share(&table, row->l2_tlb_misses, row->samples);
        table_cell(&table, "%.0f", (double)row->latency / (double)row->samples);
        table_cell(&table, "%s", row->function->name);
        table_cell(&table, "%s", row->function->object->name);
    }
    table_print(&table, page->screen,
                analysis->knows_fetch_cache_misses
                    ? "Instruction fetches"
                    : "Instruction fetches (erratum 1238 spoils this processor's L1 misses)");
}
