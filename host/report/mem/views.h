/* What `mem` prints. */
#pragma once

#include "host/report/mem/analysis.h"
#include "host/report/screen.h"
#include "host/util/json.h"

struct mem_view {
    struct mem_analysis *analysis;
    const struct mem_object *object; /* the one to show, or NULL for all */
    u64 most_rows;                   /* of each ranking */
};

void mem_print(const struct screen *screen, const struct mem_view *view);
void mem_print_json(struct json *json, const struct mem_view *view);

/* Each sample of IBS or PEBS on a line, decoded. */
void mem_dump(FILE *out, struct trace *trace, const struct filter *filter);
