/*
 * Advisory locks, which hang from a node. A record lock belongs to a descriptor table; those of
 * flock() and the F_OFD_ commands belong to an open file.
 */
#pragma once

#include "core/linux/fs/node.h"

/* F_GETLK, F_SETLK, F_SETLKW and their F_OFD_ forms. */
s64 locks_control(int descriptor, u32 command, u64 argument);

/* Ends all that the table or the file holds on the node. */
void locks_release(struct node *node, const void *owner);
