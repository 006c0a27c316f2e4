/* The listings of the hottest functions, for web/report_code.js, which says what they hold. */
#pragma once

#include "host/export/export.h"
#include "host/util/json.h"

/* The keys "code" and "codeNames". */
void html_put_code(struct json *json, const struct export *export, const struct source *source);
