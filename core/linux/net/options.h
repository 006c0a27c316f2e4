/* What setsockopt sets. An accepted socket starts with its listener's. */
#pragma once

#include "core/linux/net/abi.h"

enum option {
    OPTION_SEND_BUFFER,
    OPTION_RECEIVE_BUFFER,
    OPTION_LOW_WATER,
    OPTION_REUSE_ADDRESS,
    OPTION_REUSE_PORT,
    OPTION_PASS_CREDENTIALS,
    OPTION_V6_ONLY,
    OPTION_V4_HOPS,
    OPTION_V6_HOPS,
    OPTION_V4_CLASS,
    OPTION_V6_CLASS,
    OPTION_V4_ERRORS,
    OPTION_V6_ERRORS,
    OPTION_TELL_V4_ADDRESS,
    OPTION_TELL_V6_ADDRESS,
    OPTION_TELL_V4_HOPS,
    OPTION_TELL_V6_HOPS,
    OPTION_TELL_V4_CLASS,
    OPTION_TELL_V6_CLASS,
    OPTION_FIRST_MOOT, /* those that tune packets, of which there are none, are only read back */
    OPTION_COUNT = OPTION_FIRST_MOOT + 19,
};

struct socket_options {
    int values[OPTION_COUNT];
    struct linger linger;
    u64 send_timeout, receive_timeout; /* in ns; 0 for none */
};

struct socket;

void options_set_defaults(struct socket *socket);
