#include "host/util/quantity.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TIB (1024 * GIB)

/* A long double has a 64-bit significand, so it holds every u64; 0.1k is off by about this. */
#define ROUNDING_ERROR 1e-17L

struct unit {
    const char *name;
    u64 scale;
};

static const struct unit count_units[] = {{"k", 1000}, {"M", 1000000}, {"G", 1000000000}, {0}};

static const struct unit size_units[] = {
    {"B", 1},   {"KiB", KIB}, {"MiB", MIB}, {"GiB", GIB}, {"TiB", TIB}, {"K", KIB},  {"M", MIB},
    {"G", GIB}, {"T", TIB},   {"KB", KIB},  {"MB", MIB},  {"GB", GIB},  {"TB", TIB}, {0},
};

static const struct unit time_units[] = {
    {"ns", 1},
    {"us", NS_PER_US},
    {"ms", NS_PER_MS},
    {"s", NS_PER_SECOND},
    {"m", 60 * NS_PER_SECOND},
    {"min", 60 * NS_PER_SECOND},
    {"h", 3600 * NS_PER_SECOND},
    {0},
};

static bool parse_scaled(const char *text, const struct unit *unit, u64 bare_scale, bool whole,
                         u64 *result)
{
    char *suffix;

    if (!isdigit((u8)text[0]) && text[0] != '.')
        return false;
    long double value = strtold(text, &suffix);

    while (unit->name && strcasecmp(unit->name, suffix) != 0)
        unit++;
    if (suffix == text || (*suffix && !unit->name))
        return false;
    value *= *suffix ? unit->scale : bare_scale;
    long double rounded = roundl(value);

    if (rounded > UINT64_MAX || (whole && fabsl(value - rounded) > value * ROUNDING_ERROR))
        return false;
    *result = (u64)rounded;
    return true;
}

bool parse_number(const char *text, u64 *number)
{
    return parse_scaled(text, count_units, 1, true, number);
}

bool parse_size(const char *text, u64 *bytes)
{
    return parse_scaled(text, size_units, 1, false, bytes);
}

bool parse_duration(const char *text, u64 bare_unit_ns, u64 *ns)
{
    return parse_scaled(text, time_units, bare_unit_ns, false, ns);
}

/* Three significant digits, in the largest of the first `count` units that fits. */
static struct short_text format_scaled(u64 value, const struct unit *units, size_t count)
{
    struct short_text result;
    const struct unit *unit = units;

    while (unit + 1 < units + count && value >= unit[1].scale)
        unit++;
    double scaled = (double)value / (double)unit->scale;

    if (scaled < 100)
        snprintf(result.text, sizeof(result.text), "%.3g %s", scaled, unit->name);
    else
        snprintf(result.text, sizeof(result.text), "%.0f %s", scaled, unit->name);
    return result;
}

struct short_text format_size(u64 bytes)
{
    return format_scaled(bytes, size_units, 5);
}

struct short_text format_duration(u64 ns)
{
    return format_scaled(ns, time_units, 4);
}
