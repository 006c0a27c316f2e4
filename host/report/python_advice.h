/* What to say of a run of Python. */
#pragma once

#include "host/report/phrases.h"

/* That the interpreter has the self time, and how to change that. */
void list_python_advice(const struct trace *trace, sentences *caveats);

/* Why stacks lack their Python frames. Call it once they have been named. */
void list_unread_python(struct trace *trace, sentences *problems);
