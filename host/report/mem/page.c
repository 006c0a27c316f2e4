#include "host/report/mem/page.h"

#include "host/report/info.h"

struct table page_table(const struct page *page, const char *headings)
{
    struct table table = {.pool = page->pool};

    table_columns(&table, headings);
    return table;
}

void page_add_tally(const struct page *page, struct table *table, const struct tally *tally)
{
    table_count(table, tally->samples);
    table_share(table, tally->samples, page->whole->tally.samples);
    table_share(table, tally->latency, page->whole->tally.latency);
    if (tally->misses)
        table_cell(table, "%.0f", tally_mean_latency(tally));
    else
        table_cell(table, "-");
    table_count(table, tally->loads);
    table_count(table, tally->stores);
    table_count(table, tally->remote);
}

size_t page_rows(const struct page *page, size_t count)
{
    return MIN(count, page->most_rows);
}

const char *page_thread_label(const struct page *page, u32 thread)
{
    return pool_printf(page->pool, "%u %s", thread,
                       trace_thread_name(page->trace, thread, UINT64_MAX));
}

void page_say(const struct page *page, const char *label, const char *text)
{
    print_fact(page->screen, &(struct fact){label, text});
}
