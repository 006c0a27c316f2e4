/* Writes JSON as it goes. `key` is NULL for an array's item and for the outermost value. */
#pragma once

#include <stdio.h>

#include "lib/types.h"

/* Set `out`, and `compact` for one line with no spaces. */
struct json {
    FILE *out;
    bool compact;
    unsigned depth;
    bool has_member;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* Safe text (text.h), or NULL for null. The result can also stand inside an HTML script element. */
void json_text(struct json *json, const char *key, const char *text);
void json_number(struct json *json, const char *key, u64 number);
void json_real(struct json *json, const char *key, double number);
void json_bool(struct json *json, const char *key, bool value);
