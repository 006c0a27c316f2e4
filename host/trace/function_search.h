/* Looks a user's word up among the functions of a trace. */
#pragma once

#include "host/trace/trace.h"
#include "host/util/name_search.h"

/*
 * Offers every function in a stack, inlined ones too; with PT, every function of the mapped code.
 * It makes a pass over the samples, so it must not be called from within one.
 */
void trace_search_functions(struct trace *trace, struct name_search *search);
