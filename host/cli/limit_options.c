#include "host/cli/limit_options.h"

#include <stdlib.h>
#include <string.h>

limit_list limits;

void take_limit(const struct option_use *use)
{
    const char *equals = strrchr(use->value, '='); /* an event's terms have them too */
    const char *number = equals ? equals + 1 : use->value;
    limit_list *list = use->spec->target;
    struct limit *limit = array_push(list);
    char *end;

    limit->percent = strtod(number, &end);
    if (end == number || end > number + strspn(number, "+.0123456789") ||
        (*end && strcmp(end, "%") != 0) || equals == use->value)
        option_fail(use, "give a percentage, such as 1 or 0.5%%, or one for an event, such as "
                         "instructions:u=1");
    if (equals)
        limit->event = xprintf("%.*s", (int)(equals - use->value), use->value);
}
