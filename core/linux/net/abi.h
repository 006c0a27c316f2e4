/* Linux's numbers and layouts for sockets. Those spelt out here, it leaves to libc's headers. */
#pragma once

#include "core/linux/abi.h"

#include <asm/socket.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/netlink.h>
#include <linux/un.h>

enum {
    AF_UNSPEC = 0,
    AF_UNIX = 1,
    AF_INET = 2,
    AF_INET6 = 10,
    AF_NETLINK = 16,
    AF_COUNT = 46,
};

enum {
    SOCK_STREAM = 1,
    SOCK_DGRAM = 2,
    SOCK_RAW = 3,
    SOCK_SEQPACKET = 5,
    SOCK_TYPE_MASK = 0xf,
};

enum {
    MSG_OOB = 0x1,
    MSG_PEEK = 0x2,
    MSG_CTRUNC = 0x8,
    MSG_TRUNC = 0x20,
    MSG_DONTWAIT = 0x40,
    MSG_WAITALL = 0x100,
    MSG_ERRQUEUE = 0x2000,
    MSG_NOSIGNAL = 0x4000,
    MSG_MORE = 0x8000,
    MSG_WAITFORONE = 0x10000,
    MSG_FASTOPEN = 0x20000000,
    MSG_CMSG_CLOEXEC = 0x40000000,
};

enum {
    SHUT_RD,
    SHUT_WR,
    SHUT_RDWR,
};

enum {
    SCM_RIGHTS = 1,
    SCM_CREDENTIALS = 2,
};

#define LOOPBACK_INDEX 1
#define LOOPBACK_MTU   65536

struct ucred {
    u32 pid, uid, gid;
};

struct linger {
    int is_on, seconds;
};

struct msghdr {
    u64 name;
    s32 name_size;
    u64 vectors, vector_count;
    u64 control, control_size;
    u32 flags;
};

struct mmsghdr {
    struct msghdr header;
    u32 size;
};

struct cmsghdr {
    u64 size; /* with this header */
    int level, type;
};

/* An address as the program writes it. */
struct raw_address {
    union {
        u16 family;
        struct sockaddr_in in;
        struct sockaddr_in6 in6;
        struct sockaddr_un un;
        struct sockaddr_nl nl;
        u8 bytes[_K_SS_MAXSIZE];
    };
    u32 size;
};
