/* How a parent hears of its children. */
#pragma once

#include "core/linux/process.h"

/* The child has stopped, gone on or become a zombie. One that nobody will wait for is reaped. */
void wait_report(struct process *child, struct process_news news);
