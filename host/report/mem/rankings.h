/* The tables of `mem` that put the hottest first. */
#pragma once

#include "host/report/mem/page.h"

void print_object_ranking(const struct page *page);
void print_site_ranking(const struct page *page);
void print_field_ranking(const struct page *page);
void print_code_ranking(const struct page *page, bool as_lines);
void print_thread_ranking(const struct page *page, bool with_objects);
void print_fetch_ranking(const struct page *page);
