#include "host/report/mem/breakdowns.h"

#include <inttypes.h>

#define MOST_NODES (TABLE_MAX_COLUMNS - 2)
#define MOST_USES  8 /* of one line */

void print_breakdown(const struct page *page, group_by *by)
{
    struct table table = page_table(page, TALLY_COLUMNS ",<");
    group_list parts = group_split(page->pool, page->whole, by, RANK_BY_KEY);

    for (size_t i = 0; i < parts.count; i++) {
        const struct access *access = group_first(&parts.items[i]);

        page_add_tally(page, &table, &parts.items[i].tally);
        table_cell(&table, "%s",
                   by == by_tlb ? tlb_result_names[access->tlb].phrase
                                : data_source_names[access->source].phrase);
    }
    table_print(&table, page->screen, by == by_tlb ? "Data TLB" : "Data sources");
}

void print_node_table(const struct page *page)
{
    group_list pairs = group_split(page->pool, page->whole, by_node_pair, RANK_BY_KEY);
    size_t nodes = MIN(page->trace->run.node_count, MOST_NODES);

    if (nodes < 2 || !pairs.count)
        return;

    struct table table = page_table(page, "<");
    for (size_t home = 0; home < nodes; home++)
        table_columns(&table, pool_printf(page->pool, "to node %zu", home));
    table_columns(&table, "Remote");
    for (size_t from = 0; from < nodes; from++) {
        u64 counts[MOST_NODES] = {0}, sum = 0;

        for (size_t i = 0; i < pairs.count; i++) {
            const struct access *access = group_first(&pairs.items[i]);

            if (access->cpu_node == from && access->home_node < nodes)
                sum += counts[access->home_node] = pairs.items[i].tally.samples;
        }
        table_cell(&table, "from node %zu", from);
        for (size_t home = 0; home < nodes; home++)
            table_count(&table, counts[home]);
        table_share(&table, sum - counts[from], sum);
    }
    table_print(&table, page->screen, "Nodes: loads from DRAM, and stores beyond L2");
}

static void add_line(const struct page *page, struct table *table, const struct shared_line *line)
{
    for (size_t i = 0; i < MIN(line->uses.count, MOST_USES); i++) {
        const struct group *use = &line->uses.items[i];
        const struct access *access = group_first(use);

        table_cell(table, "%s", i ? "" : pool_printf(page->pool, "%#" PRIx64, line->address));
        table_cell(table, "%s", i ? "" : sharing_name(line->sharing));
        table_count(table, access->address - line->address);
        table_count(table, use->tally.loads);
        table_count(table, use->tally.stores);
        table_cell(table, "%u", access->thread);
        table_cell(table, "#%zu %s+%" PRIu64, mem_object_of(page->analysis, access)->rank,
                   access->object->name, access->address - access->object->start);
        table_cell(table, "%s", access->field ? access->field->name : "");
        table_cell(table, "%s %s", access->place->frames->function->name,
                   mem_where(page->pool, access->place->frames));
    }
    if (line->uses.count > MOST_USES) {
        for (size_t column = 1; column < table->column_count; column++)
            table_cell(table, "%s", "");
        table_cell(table, "and %zu more, in --json", line->uses.count - MOST_USES);
    }
}

static bool line_holds(const struct shared_line *line, const struct data_object *object)
{
    for (size_t i = 0; i < line->uses.count; i++) {
        if (group_first(&line->uses.items[i])->object == object)
            return true;
    }
    return false;
}

/* Lines that are only read cost nothing, so the JSON alone lists them. */
void print_shared_lines(const struct page *page, const struct data_object *only)
{
    struct table table =
        page_table(page, "Line,<Sharing,Offset,Loads,Stores,Thread,<Object,<Field,<Code");
    const shared_line_list *lines = &page->analysis->lines;

    for (size_t i = 0, shown = 0; i < lines->count && shown < page->most_rows; i++) {
        if (lines->items[i].sharing != SHARING_READ_ONLY &&
            (!only || line_holds(&lines->items[i], only))) {
            add_line(page, &table, &lines->items[i]);
            shown++;
        }
    }
    table_print(&table, page->screen, "Cache lines that threads share and write");
}
