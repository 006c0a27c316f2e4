/*
 * Who a process is, and what it may do. Linux keeps this for each thread, and libc then keeps the
 * threads alike; here a process has one copy.
 */
#pragma once

#include <linux/capability.h>

#include "core/linux/abi.h"

#define MAX_GROUPS   64
#define UNCHANGED_ID UINT32_MAX

struct process;

struct ids {
    u32 real, effective, saved;
};

struct credentials {
    struct ids user, group;
    u32 group_count, groups[MAX_GROUPS];
    struct capabilities {
        u64 effective, permitted, inheritable;
    } capabilities;
    bool keeps_capabilities; /* the permitted ones, when it stops being root */
};

/* Those of the user who started the job. */
struct credentials credentials_of_job(void);

/* Set-user-id bits count for nothing, as on a file system mounted `nosuid`. */
void credentials_pass_exec(struct credentials *credentials);

/* The rest is about the caller. */
struct credentials *this_credentials(void);
bool is_capable(unsigned capability);
bool is_in_group(u32 group);

/* The three bits of `mode` that are meant for it. */
unsigned access_granted_by(u32 mode, u32 user, u32 group);

/* If the process is its user's, or it has that capability. */
bool may_act_on(const struct process *process, unsigned capability);
