/* Bytes over a TCP or Unix stream connection. */
#pragma once

#include "core/linux/net/socket.h"

s64 stream_send(struct socket *socket, struct transfer *from, struct envelope *envelope, u32 flags);
s64 stream_receive(struct socket *socket, struct transfer *to, struct envelope *envelope,
                   u32 flags);

/* POLLIN and POLLOUT. */
u32 stream_poll(const struct socket *socket);
