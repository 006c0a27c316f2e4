/* The machine's one interface, `lo`, as programs ask about it. */
#pragma once

#include "core/linux/net/socket.h"

#define LOOPBACK_NAME          "lo"
#define LOOPBACK_FLAGS         0x49 /* IFF_UP, IFF_LOOPBACK and IFF_RUNNING */
#define LOOPBACK_HARDWARE      772  /* ARPHRD_LOOPBACK */
#define LOOPBACK_PREFIX_LENGTH 8

/* A socket's ioctls. */
s64 interface_ioctl(struct file *file, u32 request, u64 argument);

/* Takes a request on a netlink socket, and puts the answer into that socket's inbox. */
s64 netlink_answer(struct socket *socket, struct transfer *from);
