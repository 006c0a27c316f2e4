/* What tells the families of sockets apart: their addresses, and who is found at one. */
#pragma once

#include "core/linux/net/abi.h"
#include "lib/list.h"

#define IPV4_PREFIX   0xffff00000000 /* in `low` */
#define IPV4_LOOPBACK ((struct ip){0, IPV4_PREFIX | INADDR_LOOPBACK})
#define IPV6_LOOPBACK ((struct ip){0, 1})

struct socket;

/* In the processor's byte order. IPv4 takes its place inside IPv6, as ::ffff:a.b.c.d. */
struct ip {
    u64 high, low;
};

struct address {
    union {
        struct {
            struct ip ip;
            u16 port;
        };
        struct {
            u8 length;                /* 0 if it has no name */
            char path[UNIX_PATH_MAX]; /* an abstract name begins with a NUL */
        };
    };
};

/* The way from one socket to another. */
struct route {
    struct address from, to;
    struct socket *receiver; /* NULL if nobody has that port */
};

/* Results are 0 or minus an errno. `bind` and `find` may sleep on the host. */
struct family {
    u16 number;
    s64 (*parse)(const struct socket *socket, const struct raw_address *raw,
                 struct address *address);
    void (*format)(const struct address *address, struct raw_address *zeroed);
    s64 (*bind)(struct socket *socket, const struct address *address);
    s64 (*prepare_to_listen)(struct socket *socket);
    /* Completes a route of which only `to` is known, and names the socket if it needs a name. */
    s64 (*find)(struct socket *socket, struct route *route);
};

extern const struct family unix_family, ipv4_family, ipv6_family, netlink_family;

static inline bool ip_is_v4(struct ip ip)
{
    return !ip.high && ip.low >> 32 == IPV4_PREFIX >> 32;
}

struct ip ip_of_v4(struct in_addr raw);
struct ip ip_of_v6(const struct in6_addr *raw);
struct in_addr ip_to_v4(struct ip ip);
struct in6_addr ip_to_v6(struct ip ip);
bool ip_is_loopback(struct ip ip);
bool ip_is_wildcard(struct ip ip);

/* Takes back what connect() added to the name that bind() gave. */
void inet_forget_route(struct socket *socket);

s64 address_from_user(const struct socket *socket, u64 from, int size, struct address *address);
/* `size_at` holds the room at `to`, and gets the whole size: 0 if `address` is NULL. */
s64 address_to_user(const struct socket *socket, const struct address *address, u64 to,
                    u64 size_at);
