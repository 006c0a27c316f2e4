/* Raw PT bytes, packet by packet. */
#pragma once

#include <intel-pt.h>

#include "lib/types.h"

#define PSB_SIZE 16

/* A libipt configuration for these bytes, with no errata. */
struct pt_config pt_config_over(struct bytes bytes);

/* Where the first PSB at or after `from` starts; bytes.size if there is none. */
size_t pt_find_psb(struct bytes bytes, size_t from);

/* False to stop. */
typedef bool packet_visitor(void *context, size_t offset, const struct pt_packet *packet);

/*
 * Visits the packets from the first byte on. Returns the offset after the last one visited, which
 * is short of the end at a malformed or unfinished packet.
 */
size_t pt_each_packet(struct bytes bytes, packet_visitor *visit, void *context);

/* For bytes that start with a PSB: the size of the whole PSB+, or 0 if its end is missing. */
size_t pt_psb_header_size(struct bytes bytes);

/* The TSC packet of the first PSB+. False, and `time` is left alone, if there is none. */
bool pt_first_psb_time(struct bytes bytes, u64 *time);

/* For bytes that start with a PSB: how many OVF packets they hold. */
u64 pt_count_overflows(struct bytes bytes);
