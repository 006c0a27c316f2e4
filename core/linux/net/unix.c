/* The names of Unix sockets: a node in the file system, or an abstract name, which needs none. */

#include "core/linux/fs/lookup.h"
#include "core/linux/net/socket.h"
#include "core/memory/pages.h"
#include "lib/format.h"
#include "lib/string.h"

#define BUCKET_COUNT    256
#define PATH_OFFSET     offsetof(struct sockaddr_un, sun_path)
#define AUTOMATIC_NAMES BIT(20) /* five hex digits */

static struct list names[BUCKET_COUNT] JOB_STATE;

static bool is_path(const struct address *address)
{
    return address->length && address->path[0];
}

static s64 parse(const struct socket *socket, const struct raw_address *raw,
                 struct address *address)
{
    (void)socket;
    if (raw->size < PATH_OFFSET || raw->size > sizeof(raw->un) || raw->family != AF_UNIX)
        return -EINVAL;

    const char *path = (const char *)raw->bytes + PATH_OFFSET; /* with zeros after its size */
    *address = (struct address){.length = (u8)(*path ? strlen(path) : raw->size - PATH_OFFSET)};
    memcpy(address->path, path, address->length);
    return 0;
}

static void format(const struct address *address, struct raw_address *raw)
{
    memcpy(raw->un.sun_path, address->path, address->length);
    raw->size = (u32)PATH_OFFSET + address->length + is_path(address);
}

static struct bytes name_in(const struct address *address)
{
    return (struct bytes){(const u8 *)address->path, address->length};
}

static struct list *bucket_of(const struct address *address, u64 node_id)
{
    u64 hash = node_id;

    for (size_t i = 0; !node_id && i < address->length; i++)
        hash = hash * 31 + (u8)address->path[i];
    return &names[hash % BUCKET_COUNT];
}

/* Each type of socket has abstract names of its own. */
static struct socket *owner_of(const struct address *address, u64 node_id, u8 type)
{
    list_for_each(struct socket, socket, bucket_of(address, node_id), in_names) {
        if (socket->node_id == node_id &&
            (node_id ||
             (socket->type == type && bytes_equal(name_in(&socket->local), name_in(address)))))
            return socket;
    }
    return NULL;
}

static s64 take_name(struct socket *socket, const struct address *address, u64 node_id)
{
    if (socket->local.length)
        return -EINVAL;
    if (owner_of(address, node_id, socket->type))
        return -EADDRINUSE;
    socket->local = *address;
    socket->node_id = node_id;
    list_append(bucket_of(address, node_id), &socket->in_names);
    return 0;
}

static s64 take_any_name(struct socket *socket)
{
    static u32 turn JOB_STATE;

    for (size_t i = 0; !socket->local.length && i < AUTOMATIC_NAMES; i++) {
        struct address address = {0};

        address.length = (u8)(1 + format_text(address.path + 1, sizeof(address.path) - 1, "%05lx",
                                              turn++ % AUTOMATIC_NAMES));
        take_name(socket, &address, 0);
    }
    return socket->local.length ? 0 : -ENOSPC;
}

static s64 resolve(const struct address *address, int flags, struct place *place)
{
    char path[UNIX_PATH_MAX + 1] = "";

    memcpy(path, address->path, address->length);
    return path_resolve_text(path, flags, place);
}

static s64 bind_name(struct socket *socket, const struct address *address)
{
    struct place place;

    if (!address->length)
        return take_any_name(socket);
    if (!is_path(address))
        return take_name(socket, address, 0);

    s64 error = resolve(address, AT_SYMLINK_NOFOLLOW, &place);
    if (error)
        return error;
    if (place.node || socket->local.length)
        return place.node ? -EADDRINUSE : -EINVAL;
    return place_create(&place, S_IFSOCK | 0777)
               ?: take_name(socket, address, node_number(place.node));
}

static s64 prepare_to_listen(struct socket *socket)
{
    if (!socket->local.length)
        return -EINVAL;
    socket->peer_credentials = own_credentials();
    return 0;
}

static struct bytes last_name_in(const struct address *address)
{
    size_t start = address->length;

    while (start && address->path[start - 1] != '/')
        start--;
    return (struct bytes){(const u8 *)address->path + start, address->length - start};
}

static bool has_namesake(const struct address *address)
{
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        list_for_each(struct socket, socket, &names[i], in_names) {
            if (bytes_equal(last_name_in(&socket->local), last_name_in(address)))
                return true;
        }
    }
    return false;
}

/*
 * The sockets of the host's services are out of reach, and libc tries some at every start. So for a
 * full path, the host is asked only if a link of its might lead to one of ours.
 */
static s64 find_node(const struct address *address, u64 *node_id)
{
    struct place place;
    s64 error = resolve(address, PATH_WITHOUT_HOST, &place);

    if ((error || !place.node) && (address->path[0] != '/' || has_namesake(address)))
        error = resolve(address, 0, &place);
    if (error || !place.node)
        return error ?: place.absence;
    *node_id = node_number(place.node);
    return node_permits(place.node, MAY_WRITE) ? 0 : -EACCES;
}

static s64 find_name(struct socket *socket, struct route *route)
{
    u64 node_id = 0;
    s64 error = route->to.length ? 0 : -EINVAL;

    if (!error && socket->options.values[OPTION_PASS_CREDENTIALS])
        error = take_any_name(socket);
    if (!error && is_path(&route->to))
        error = find_node(&route->to, &node_id);
    if (error)
        return error;
    route->receiver = owner_of(&route->to, node_id, socket->type);
    if (!route->receiver)
        return -ECONNREFUSED;
    route->from = socket->local;
    route->to = route->receiver->local;
    return route->receiver->type == socket->type ? 0 : -EPROTOTYPE;
}

const struct family unix_family = {
    AF_UNIX, parse, format, bind_name, prepare_to_listen, find_name,
};
