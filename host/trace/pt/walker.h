/* libipt, set up to walk one chunk's code. Results are its own: pts_ flags, or a negated pte_. */
#pragma once

#include "host/trace/pt/packets.h"
#include "host/trace/pt/steps.h"

/* It has one of the two. */
struct walker {
    struct pt_block_decoder *by_block;
    struct pt_insn_decoder *by_instruction;
};

/* For the chunk's bytes and their overlap, with the traced CPU's clocks and errata. */
struct pt_config walker_config(const struct flow_request *request);

/* An erratum makes the end of a traced range hard to find, and it takes the slowest decoder. */
bool walker_needs_each_instruction(const struct pt_config *config);

struct walker walker_open(const struct flow_request *request);
void walker_close(struct walker *walker);

int walker_go_to_psb(struct walker *walker, size_t offset);
int walker_next_event(struct walker *walker, struct pt_event *event);

/* A block ends at its first branch, or earlier. Only its addresses, count and class are set. */
int walker_next_block(struct walker *walker, struct pt_block *block);

/* False before the first TSC packet. */
bool walker_time(const struct walker *walker, u64 *time);
size_t walker_offset(const struct walker *walker);
