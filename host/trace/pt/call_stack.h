/*
 * Rebuilds a thread's calls from its branches. PT shows no stack pointer, so a return is matched by
 * its address, and a jump into the middle of a waiting function unwinds to it. For replay.c alone.
 */
#pragma once

#include "host/trace/pt/replay.h"

/* The thread's last step, as its `last` and `exit` tell, led to this address. */
void call_stack_arrive(struct replay *replay, u64 address);

/* It led to code that is not traced. */
void call_stack_depart(struct replay *replay);

/* Has the visitor enter every activation that it has not seen yet. */
void call_stack_announce(struct replay *replay);

/* Nothing is known of it any more. */
void call_stack_forget(struct replay *replay);
