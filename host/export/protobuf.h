/* The little of the protocol buffer encoding that pprof and Perfetto need. */
#pragma once

#include "host/util/memory.h"

void proto_number(struct buffer *message, unsigned field, u64 number);
void proto_fixed64(struct buffer *message, unsigned field, u64 number);
void proto_bytes(struct buffer *message, unsigned field, struct bytes bytes);
void proto_text(struct buffer *message, unsigned field, const char *text);

/* All that is appended until proto_end(), which takes the result, is the field's content. */
size_t proto_begin(struct buffer *message, unsigned field);
void proto_end(struct buffer *message, size_t begun);
