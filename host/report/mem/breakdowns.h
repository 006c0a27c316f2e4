/* The tables of `mem` that follow the hardware: caches, TLBs, nodes and lines. */
#pragma once

#include "host/report/mem/page.h"

/* `by` is by_source or by_tlb. */
void print_breakdown(const struct page *page, group_by *by);
void print_node_table(const struct page *page);

/* With an object, only the lines that hold some of it. */
void print_shared_lines(const struct page *page, const struct data_object *only);
