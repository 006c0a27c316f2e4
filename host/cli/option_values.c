/* The kinds of value that an option table can name. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "host/cli/options.h"
#include "host/util/log.h"
#include "host/util/quantity.h"
#include "host/util/suggest.h"

void option_fail(const struct option_use *use, const char *format, ...)
{
    char cause[1024];
    va_list values;

    va_start(values, format);
    vsnprintf(cause, sizeof(cause), format, values);
    va_end(values);
    fail("%s %s: %s", use->spelling, use->value && *use->value ? use->value : "''", cause);
}

void take_flag(const struct option_use *use)
{
    *(bool *)use->spec->target = true;
}

void take_text(const struct option_use *use)
{
    if (use->value && !*use->value && !option_value_is_optional(use->spec))
        option_fail(use, "the %s is empty", use->spec->value);
    *(const char **)use->spec->target = use->value ? use->value : "";
}

void take_word(const struct option_use *use)
{
    struct word_list *list = use->spec->target;

    *array_push(&list->words) = use->value;
}

static struct short_text format_plain(u64 number)
{
    struct short_text result;

    snprintf(result.text, sizeof(result.text), "%" PRIu64, number);
    return result;
}

static void take_quantity(const struct option_use *use, bool (*parse)(const char *, u64 *),
                          struct short_text (*format)(u64), const char *expected)
{
    const struct option_spec *spec = use->spec;
    u64 value;

    if (!parse(use->value, &value))
        option_fail(use, "expected %s", expected);
    if (value < spec->min)
        option_fail(use, "too small; the least is %s", format(spec->min).text);
    if (spec->max && value > spec->max)
        option_fail(use, "too large; the most is %s", format(spec->max).text);
    *(u64 *)spec->target = value;
}

void take_number(const struct option_use *use)
{
    take_quantity(use, parse_number, format_plain, "a whole number, such as 1000, 10k or 1e6");
}

void take_size(const struct option_use *use)
{
    take_quantity(use, parse_size, format_size, "a size, such as 65536, 64K or 1.5GiB");
}

static bool parse_seconds(const char *text, u64 *ns)
{
    return parse_duration(text, NS_PER_SECOND, ns);
}

void take_seconds(const struct option_use *use)
{
    take_quantity(use, parse_seconds, format_duration, "a time, such as 10, 0.5, 200ms or 2m");
}

void take_choice(const struct option_use *use)
{
    const char *const *choices = use->spec->choices;
    struct suggestion nearest = {.typed = use->value};
    struct buffer all = {0};

    for (unsigned i = 0; choices[i]; i++) {
        if (!strcmp(choices[i], use->value)) {
            *(unsigned *)use->spec->target = i;
            return;
        }
    }
    for (unsigned i = 0; choices[i]; i++) {
        suggestion_offer(&nearest, choices[i]);
        buffer_append(&all, ", ", i ? 2 : 0);
        buffer_append(&all, choices[i], strlen(choices[i]));
    }
    if (nearest.best)
        option_fail(use, "no such choice; did you mean '%s'?", nearest.best);
    option_fail(use, "choose one of %.*s", (int)all.size, all.data);
}

size_t index_of_word(const struct option_use *use, const char *word, const char *const *names)
{
    struct suggestion suggestion = {.typed = word};

    for (size_t i = 0; names[i]; i++) {
        if (!strcmp(word, names[i]))
            return i;
        suggestion_offer(&suggestion, names[i]);
    }
    if (suggestion.best)
        option_fail(use, "\"%s\" is unknown; did you mean %s?", word, suggestion.best);
    option_fail(use, "\"%s\" is unknown; --help lists the choices", word);
}
