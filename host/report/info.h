/* What a trace says of its run, for people and for programs. */
#pragma once

#include "host/report/phrases.h"
#include "host/report/screen.h"
#include "host/util/json.h"

struct fact {
    const char *label, *text;
};

/* The text belongs to the trace; free(overview.facts.items) releases the rest. */
struct overview {
    struct trace *trace;
    ARRAY(struct fact) facts;
};

PRINTF_LIKE(3, 4)
void overview_add(struct overview *overview, const char *label, const char *format, ...);

/* The machine, the options, what was lost and what was modelled. */
struct overview overview_of(struct trace *trace);

/* What one facility adds. Each is listed in info_parts[], in info.c. */
struct info_part {
    void (*add_facts)(struct overview *overview);
    void (*add_keys)(struct trace *trace, struct json *json);
};

/* Ends in NULL. */
extern const struct info_part *const info_parts[];

void print_fact(const struct screen *screen, const struct fact *fact);
void print_caveats(const struct screen *screen, struct trace *trace,
                   const struct trace_event *event);
void info_print(const struct screen *screen, struct trace *trace);
void info_print_json(FILE *out, struct trace *trace);

/* The keys "samples", "samples_taken", "samples_lost" and so on. */
void account_to_json(struct json *json, const struct account *account);

/* The key "caveats". */
void caveats_to_json(struct json *json, struct trace *trace, const struct trace_event *event);
