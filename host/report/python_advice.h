/* Why stacks lack their Python frames. */
#pragma once

#include "host/report/phrases.h"

/* Once the stacks have been named. */
void list_unread_python(struct trace *trace, sentences *problems);
