#include "host/report/baseline.h"

#include <cjson/cJSON.h>
#include <iconv.h>
#include <math.h>

#include "host/util/text.h"

#define OWN_MESSAGE "baretrace: "
#define UTF8_MARK   "\xef\xbb\xbf"

struct parsing {
    struct pool *pool;
    struct measurement *measurement;
    struct map region_names; /* how many have had each */
    const char *bad_key;
};

static bool starts_with(struct bytes bytes, const char *text)
{
    return bytes.size >= strlen(text) && !memcmp(bytes.data, text, strlen(text));
}

/* Empty if it is not UTF-16 after all. */
static struct bytes utf8_of_utf16(struct pool *pool, struct bytes content)
{
    size_t room = 2 * content.size, left = room;
    char *start = pool_alloc(pool, room), *out = start, *in = (char *)content.data;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");

    if ((intptr_t)converter == -1)
        return (struct bytes){0};
    if (iconv(converter, &in, &content.size, &out, &left) == (size_t)-1)
        left = room;
    iconv_close(converter);
    return (struct bytes){(u8 *)start, room - left};
}

/* With a NUL after it. Our messages are blanked, so that lines keep their numbers. */
static struct bytes json_within(struct pool *pool, struct bytes content)
{
    if (starts_with(content, "\xff\xfe") || starts_with(content, "\xfe\xff"))
        content = utf8_of_utf16(pool, content);

    u8 *text = pool_alloc(pool, content.size + 1);
    bool is_message = false;
    size_t size = 0;

    for (size_t i = starts_with(content, UTF8_MARK) ? strlen(UTF8_MARK) : 0; i < content.size;
         i++) {
        if (!size || content.data[i - 1] == '\n')
            is_message =
                starts_with((struct bytes){content.data + i, content.size - i}, OWN_MESSAGE);
        text[size++] = is_message && content.data[i] != '\n' ? ' ' : content.data[i];
    }
    return (struct bytes){text, size};
}

static const cJSON *member(struct parsing *parsing, const cJSON *object, const char *key, int types)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);

    if (item && item->type & types &&
        (!cJSON_IsNumber(item) || (isfinite(item->valuedouble) && item->valuedouble >= 0)))
        return item;
    parsing->bad_key = parsing->bad_key ?: key;
    return NULL;
}

static const char *text_of(struct parsing *parsing, const cJSON *item)
{
    if (cJSON_IsNumber(item))
        return pool_printf(parsing->pool, "%.0f", item->valuedouble);
    return pool_text(parsing->pool, bytes_of_text(cJSON_GetStringValue(item) ?: ""));
}

static double number_of(const cJSON *item)
{
    return cJSON_IsNumber(item) ? item->valuedouble : 0;
}

static void take_events(struct parsing *parsing, const cJSON *owner, struct reading reading)
{
    const cJSON *events = member(parsing, owner, "events", cJSON_Array), *event;

    cJSON_ArrayForEach(event, events)
    {
        const cJSON *count = member(parsing, event, "count", cJSON_Number | cJSON_NULL);
        const char *state = text_of(parsing, cJSON_GetObjectItem(event, "state"));

        reading.event = text_of(parsing, member(parsing, event, "event", cJSON_String));
        reading.count = number_of(count);
        reading.absence = NULL;
        if (cJSON_IsNull(count))
            reading.absence =
                strcmp(state, "not supported") ? "it was not counted" : "it is not supported";
        reading.is_time = !strcmp(text_of(parsing, cJSON_GetObjectItem(event, "unit")), "ns");
        reading.is_modelled = cJSON_IsTrue(cJSON_GetObjectItem(event, "modelled"));
        *array_push(&parsing->measurement->readings) = reading;
    }
}

/* Static functions may share a name, and are then matched by their order. */
static void take_region(struct parsing *parsing, const cJSON *region)
{
    const char *name = text_of(parsing, member(parsing, region, "name", cJSON_String));
    u64 place = ++map_slot(&parsing->region_names, (uintptr_t)name, 0)->number;

    if (place > 1)
        name = pool_printf(parsing->pool, "%s (%s)", name, grouped(place).text);
    take_events(
        parsing, region,
        (struct reading){.region = name,
                         .calls = number_of(member(parsing, region, "calls", cJSON_Number))});
}

static void take_all(struct parsing *parsing, const cJSON *root)
{
    struct measurement *measurement = parsing->measurement;

    take_events(parsing, root, (struct reading){0});
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        measurement->conditions[i] =
            text_of(parsing, member(parsing, root, condition_keys[i], cJSON_String | cJSON_Number));
    measurement->command = text_of(parsing, cJSON_GetObjectItem(root, "command"));

    const cJSON *flaw = member(parsing, root, "flaw", cJSON_String | cJSON_NULL);
    const cJSON *status = member(parsing, root, "exit_status", cJSON_Number);
    const cJSON *regions = member(parsing, root, "regions", cJSON_Array), *region;

    if (cJSON_IsString(flaw))
        measurement->flaw = text_of(parsing, flaw);
    else if (number_of(status) > 0)
        measurement->flaw =
            pool_printf(parsing->pool, "it ended with status %s", text_of(parsing, status));
    cJSON_ArrayForEach(region, regions)
    {
        take_region(parsing, region);
    }
}

static size_t line_at(const char *text, const char *place)
{
    size_t line = 1;

    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

const char *baseline_parse(struct bytes content, struct pool *pool, struct measurement *measurement)
{
    if (starts_with(content, TRACE_MAGIC))
        return "it is a trace, which `baretrace diff` compares";

    struct parsing parsing = {.pool = pool, .measurement = measurement};
    struct bytes json = json_within(pool, content);
    const char *text = (const char *)json.data, *end = text;

    if (strspn(text, " \t\r\n") == json.size)
        return "it holds no counts";

    cJSON *root = cJSON_ParseWithLengthOpts(text, json.size + 1, &end, true);

    if (!root)
        return pool_printf(pool, "it is not one JSON value, from line %zu", line_at(text, end));
    take_all(&parsing, root);
    cJSON_Delete(root);
    free(parsing.region_names.entries);
    return parsing.bad_key ? pool_printf(pool, "its \"%s\" is missing or wrong", parsing.bad_key)
                           : NULL;
}
