/* Two memory profiles side by side. Objects and fields are matched by name, across a rebuild. */
#pragma once

#include "host/report/filter.h"
#include "host/report/screen.h"
#include "host/util/json.h"

struct mem_comparison;

/* NULL unless both traces have sampled loads or stores. */
struct mem_comparison *mem_compare(struct trace *old, struct trace *new,
                                   const struct filter *filter);
void mem_comparison_free(struct mem_comparison *comparison);

void mem_comparison_print(const struct screen *screen, struct mem_comparison *comparison);

/* As the member "memory". */
void mem_comparison_to_json(struct json *json, const struct mem_comparison *comparison);
