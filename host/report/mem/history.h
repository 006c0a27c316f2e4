/* One object's life, as text: where it came from, and who touched it when. */
#pragma once

#include "host/report/mem/page.h"

void print_object_facts(const struct page *page, const struct mem_object *object);
void print_timeline(const struct page *page);
