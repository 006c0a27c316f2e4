/* What keeps generated code from having names, and how to mend that. The trace owns the text. */
#pragma once

#include "host/report/phrases.h"

/* With no `event`, for all that the trace has. */
void list_jit_advice(struct trace *trace, const struct trace_event *event, sentences *advice);
