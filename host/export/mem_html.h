/* `mem` as one page that needs no other file. */
#pragma once

#include "host/report/mem/views.h"

void mem_write_html(FILE *out, const struct mem_view *view);
