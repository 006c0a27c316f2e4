/* Whole messages: UDP, and Unix datagram and seqpacket sockets. */
#pragma once

#include "core/linux/net/socket.h"

s64 datagram_send(struct socket *socket, struct transfer *from, struct envelope *envelope);
s64 datagram_receive(struct socket *socket, struct transfer *to, struct envelope *envelope,
                     u32 flags);

/* POLLIN and POLLOUT. */
u32 datagram_poll(const struct socket *socket);

/* The rest is not for seqpacket sockets, which have connections. */
s64 datagram_connect(struct socket *socket, const struct address *address);
void datagram_disconnect(struct socket *socket);
void datagram_set_peer(struct socket *socket, struct socket *peer);
void datagram_close(struct socket *socket);
