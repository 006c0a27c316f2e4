#include "host/util/json.h"

#include <inttypes.h>
#include <math.h>

#define INDENT         2
#define DEEPEST_INDENT 32 /* past this, a call tree would be mostly spaces */

static void put_string(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fprintf(out, "\\%c", *text);
        else if ((u8)*text < ' ' || *text == '<')
            fprintf(out, "\\u%04x", (unsigned)*text);
        else
            putc_unlocked(*text, out);
    }
    putc_unlocked('"', out);
}

static void new_line(const struct json *json)
{
    if (!json->compact)
        fprintf(json->out, "\n%*s", (int)MIN(json->depth, DEEPEST_INDENT) * INDENT, "");
}

static void begin_value(struct json *json, const char *key)
{
    if (json->has_member)
        putc_unlocked(',', json->out);
    if (json->depth)
        new_line(json);
    if (key) {
        put_string(json->out, key);
        fputs(json->compact ? ":" : ": ", json->out);
    }
    json->has_member = true;
}

static void begin_container(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    putc_unlocked(bracket, json->out);
    json->depth++;
    json->has_member = false;
}

static void end_container(struct json *json, char bracket)
{
    json->depth--;
    if (json->has_member)
        new_line(json);
    putc_unlocked(bracket, json->out);
    json->has_member = json->depth;
    if (!json->depth)
        putc_unlocked('\n', json->out);
}

void json_begin_object(struct json *json, const char *key)
{
    begin_container(json, key, '{');
}

void json_end_object(struct json *json)
{
    end_container(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    begin_container(json, key, '[');
}

void json_end_array(struct json *json)
{
    end_container(json, ']');
}

void json_text(struct json *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (text)
        put_string(json->out, text);
    else
        fputs("null", json->out);
}

void json_number(struct json *json, const char *key, u64 number)
{
    begin_value(json, key);
    fprintf(json->out, "%" PRIu64, number);
}

void json_real(struct json *json, const char *key, double number)
{
    begin_value(json, key);
    if (isfinite(number))
        fprintf(json->out, "%.9g", number);
    else
        fputs("null", json->out);
}

void json_bool(struct json *json, const char *key, bool value)
{
    begin_value(json, key);
    fputs(value ? "true" : "false", json->out);
}
