/* Control messages: an envelope as sendmsg and recvmsg spell it. */
#pragma once

#include "core/linux/net/socket.h"

/* The envelope may have gained rights even if this fails. */
s64 control_from_user(const struct socket *socket, const struct msghdr *header,
                      struct envelope *envelope);

/* Writes what the socket asked for and fits. Updates the header's `control_size` and `flags`. */
void control_to_user(const struct socket *socket, const struct envelope *envelope,
                     struct msghdr *header);
