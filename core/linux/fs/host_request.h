/* The one request about files that the host has at a time. It all needs the kernel lock. */
#pragma once

#include "core/linux/fs/node.h"

struct host_request {
    bool open;
    struct node *about;
    s64 error;
    u64 prompt_until;
    struct list asker, next_askers;
};

extern struct host_request host_request;

void host_request_await_turn(void);
void host_request_open(const struct file_request_message *message, struct node *about);

/* An error if the host refused what the request is about. */
s64 host_request_await_reply(void);

/* Such a file counts as the host's until it is opened, so that the host learns what was read. */
static inline bool node_came_ahead(const struct node *node)
{
    return node->from_host && node->content.has_hash;
}
