/* How TCP, Unix stream and seqpacket sockets find each other and part again. */
#pragma once

#include "core/linux/net/socket.h"

s64 connection_listen(struct socket *socket, u32 backlog);
s64 connection_start(struct socket *socket, const struct address *address);

/* Sleeps until the listener has a new socket; and takes that, which has no file yet. */
s64 connection_await(struct socket *listener);
struct socket *connection_accept(struct socket *listener);

void connection_join(struct socket *a, struct socket *b);

/* For datagram sockets too. */
s64 connection_shut(struct socket *socket, bool reading, bool writing);

/* Ends a TCP connection as its peer's reset would. */
void connection_reset(struct socket *socket);

/* Back to a TCP socket that has never connected or listened. */
void connection_dissolve(struct socket *socket);

void connection_close(struct socket *socket);
