#include "core/base/failure.h"

#include "core/base/cpu.h"
#include "lib/format.h"

const struct failure *failure_of(enum exit_cause cause, const char *format, ...)
{
    struct failure *failure = &this_cpu()->failure;
    va_list values;

    failure->cause = cause;
    va_start(values, format);
    format_list(failure->reason, sizeof(failure->reason), format, values);
    va_end(values);
    return failure;
}
