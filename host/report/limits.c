#include "host/report/limits.h"

#include "host/report/processes.h"

static const char *phrase_for_first_crash(struct trace *trace)
{
    process_list crashed = processes_that_crashed(trace);
    const char *phrase = crashed.count ? phrase_for_crash(trace, crashed.items[0]) : NULL;

    free(crashed.items);
    return phrase;
}

const char *phrase_for_flaw(struct trace *trace)
{
    const char *gaps = phrase_for_incomplete(trace);

    if (gaps)
        return gaps;
    if (!trace->has_exit || trace->exit.cause != CAUSE_EXITED || trace->exit.code)
        return pool_printf(&trace->pool, "the program %s", phrase_for_exit(trace));
    return trace->has_panic ? "the kernel panicked" : phrase_for_first_crash(trace);
}
