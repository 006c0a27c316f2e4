/* Process groups and sessions. Each is no more than the id that its members carry. */
#pragma once

#include "core/linux/process.h"

/* Any member, or NULL. */
struct process *group_member(u32 group);

/* True if no member has a parent elsewhere in its session, to continue it after a stop. */
bool group_is_orphaned(u32 group);

/* False if it has no member. */
bool group_signal(u32 group, const siginfo_t *info);
