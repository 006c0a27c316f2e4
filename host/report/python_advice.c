#include "host/report/python_advice.h"

#include "host/elf/cpython.h"
#include "host/trace/objects.h"

void list_python_advice(const struct trace *trace, sentences *caveats)
{
    if (trace->python.codes.count && !trace->python.hides_native)
        *array_push(caveats) = "Python's functions have their self time in the interpreter's C "
                               "frames; read the trace with --no-native to charge it to them";
}

static const char *name_of_version(struct trace *trace, u64 version)
{
    if (!version)
        return "a Python older than 3.11";
    return pool_printf(&trace->pool, "this build of Python %u.%u", (u8)(version >> 24),
                       (u8)(version >> 16));
}

static bool has_met_interpreter(const struct trace *trace)
{
    for (size_t i = 0; i < trace->objects->functions.count; i++) {
        if (!strcmp(trace->objects->functions.items[i]->name, CPYTHON_EVAL))
            return true;
    }
    return false;
}

void list_unread_python(struct trace *trace, sentences *problems)
{
    const struct python_names *names = &trace->python;

    for (size_t i = 0; i < names->interpreters.count; i++) {
        if (names->interpreters.items[i].is_read)
            continue;
        *array_push(problems) = pool_printf(
            &trace->pool,
            "stacks have only the C frames of %s; Python frames need a release of CPython 3.11 to "
            "3.13, with the GIL",
            name_of_version(trace, names->interpreters.items[i].version));
        return;
    }
    if (!names->interpreters.count && trace->run.call_graph != CALL_GRAPH_NONE &&
        trace_is_complete(trace) && has_met_interpreter(trace))
        *array_push(problems) =
            "stacks have no Python frames, since the kernel that ran is too old "
            "to read them; for a board, flash a new image";
}
