/* What the sections of `mem`'s text have in common. */
#pragma once

#include "host/report/mem/analysis.h"
#include "host/report/mem/table.h"

#define TALLY_COLUMNS "Samples,Share,Latency,Mean,Loads,Stores,Remote"

struct page {
    const struct screen *screen;
    struct mem_analysis *analysis;
    struct trace *trace;
    struct pool *pool;
    const struct group *whole; /* what the sections divide up: all accesses, or one object's */
    u64 most_rows;
};

struct table page_table(const struct page *page, const char *headings);

/* Fills the cells under TALLY_COLUMNS. */
void page_add_tally(const struct page *page, struct table *table, const struct tally *tally);

/* How many of `count` rows to show. */
size_t page_rows(const struct page *page, size_t count);

const char *page_thread_label(const struct page *page, u32 thread);
void page_say(const struct page *page, const char *label, const char *text);
