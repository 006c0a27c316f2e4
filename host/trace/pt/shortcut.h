/*
 * Our own decoder, for the usual chunk. It follows the clues through the graph of blocks, and finds
 * the instructions and times that libipt finds. Anything odd it leaves to libipt.
 */
#pragma once

#include "host/trace/pt/blocks.h"
#include "host/trace/pt/clues.h"

/* Appends to `result`. False if it gives up, with nothing changed. `clues` is scratch. */
bool shortcut_decode(const struct flow_request *request, struct blocks *blocks, clue_list *clues,
                     struct flow_result *result);
