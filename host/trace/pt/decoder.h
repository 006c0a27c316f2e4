/* Decodes a trace's chunks on all of the host's cores, a few at a time, and keeps their order. */
#pragma once

#include "host/trace/pt/steps.h"

/* Its functions run in the caller's thread. */
struct flow_visitor {
    void (*visit)(void *context, const struct flow_request *request, const step_list *steps);
    void (*tally)(void *context, const struct block_tally *block); /* optional */
    void (*before_waiting)(void *context); /* for a file to grow; optional */
    void *context;
    bool merges;
};

void pt_decode(struct trace *trace, struct code_library *library,
               const struct flow_visitor *visitor);
