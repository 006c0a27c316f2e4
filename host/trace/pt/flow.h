/* From one chunk's packets to the instructions that ran. */
#pragma once

#include "host/trace/pt/blocks.h"
#include "host/trace/pt/clues.h"

/* For steps that are not merged, and no tallies. See code_image_of_chunk() about threads. */
struct flow_request flow_request_for(const struct trace *trace, struct code_library *library,
                                     const struct pt_chunk *chunk);

/* What one thread keeps from chunk to chunk. Set `blocks`, and zero the rest. */
struct flow_memory {
    struct blocks *blocks;
    clue_list clues;
};

void flow_memory_release(struct flow_memory *memory);
void flow_result_release(struct flow_result *result);

/*
 * Replaces `result`. After an overflow or an error it goes on at the next PSB. Most tallies stay in
 * the blocks until their epoch ends. False if it took libipt.
 */
bool flow_decode(const struct flow_request *request, struct flow_memory *memory,
                 struct flow_result *result);

/* The same by libipt alone, which only appends. Of `blocks` it asks the size of branches. */
void flow_decode_by_libipt(const struct flow_request *request, struct blocks *blocks,
                           struct flow_result *result);
