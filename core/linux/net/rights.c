/*
 * A socket in flight may lie in its own inbox, or in a ring of such, where counting its users never
 * frees it. So whenever one is left with no user but those in flight, we look for what the program
 * can still reach. Nothing here recurses, as the program decides how long a chain is.
 */
#include "core/linux/net/rights.h"

#include "core/linux/fs/descriptors.h"
#include "core/linux/net/socket.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

static struct list flying JOB_STATE; /* sockets */
static struct list unused JOB_STATE; /* rights that wait to be freed */
static bool is_settling JOB_STATE, must_collect JOB_STATE;

s64 rights_add(struct rights **rights, u64 from, size_t count)
{
    size_t old_count = *rights ? (*rights)->count : 0;

    if (!count || old_count + count > MAX_RIGHTS)
        return count ? -EINVAL : 0;

    size_t size = sizeof(struct rights) + (old_count + count) * sizeof(struct file *);
    size_t old_size = *rights ? size - count * sizeof(struct file *) : 0;
    struct rights *larger = heap_grow(*rights, old_size, size);
    if (!larger)
        return -ENOMEM;
    *rights = larger;
    larger->users = 1;

    for (size_t i = 0; i < count; i++) {
        int descriptor;

        if (!get_user(&descriptor, from + i * sizeof(descriptor)))
            return -EFAULT;

        struct file *file = file_hold(descriptor_any_file(descriptor));
        if (!file)
            return -EBADF;
        larger->files[larger->count++] = file;
        if (socket_of(file) && !file->in_flight++)
            list_append(&flying, &socket_of(file)->in_flight);
    }
    return 0;
}

static void visit_inbox(const struct inbox *inbox, void (*visit)(struct socket *))
{
    list_for_each(struct letter, letter, &inbox->letters, link) {
        const struct rights *rights = letter->envelope.rights;

        for (size_t i = 0; rights && i < rights->count; i++) {
            if (socket_of(rights->files[i]))
                visit(socket_of(rights->files[i]));
        }
    }
}

/* Visits the sockets that one could receive from this one. */
static void visit_contents(const struct socket *socket, void (*visit)(struct socket *))
{
    visit_inbox(&socket->inbox, visit);
    list_for_each(struct socket, accepted, &socket->accepted, in_other)
        visit_inbox(&accepted->inbox, visit);
}

static void discount(struct socket *socket)
{
    socket->outside_references--;
}

static void keep(struct socket *socket)
{
    if (socket->in_flight.list == &flying)
        return;
    list_remove(&socket->in_flight);
    list_append(&flying, &socket->in_flight);
}

static void empty_the_unreachable(void)
{
    struct list doubted = {0};

    list_for_each(struct socket, socket, &flying, in_flight)
        socket->outside_references = socket->file->users;
    list_for_each(struct socket, socket, &flying, in_flight)
        visit_contents(socket, discount);
    list_for_each(struct socket, socket, &flying, in_flight) {
        if (!socket->outside_references) {
            list_remove(&socket->in_flight);
            list_append(&doubted, &socket->in_flight);
        }
    }
    /* The list grows at its end meanwhile. */
    for (const struct list_link *link = flying.first; link; link = link->next)
        visit_contents(container_of(link, struct socket, in_flight), keep);

    list_for_each(struct socket, socket, &doubted, in_flight) {
        keep(socket); /* until its rights are freed */
        inbox_clear(&socket->inbox);
        list_for_each(struct socket, accepted, &socket->accepted, in_other)
            inbox_clear(&accepted->inbox);
    }
}

static void free_rights(struct rights *rights)
{
    list_remove(&rights->in_unused);
    for (size_t i = 0; i < rights->count; i++) {
        struct file *file = rights->files[i];

        if (socket_of(file) && !--file->in_flight)
            list_remove(&socket_of(file)->in_flight);
        file_release(file);
    }
    heap_free(rights);
}

/* Freeing closes sockets, which comes back here: only the outermost call does the work. */
static void settle(void)
{
    if (is_settling)
        return;
    is_settling = true;
    while (unused.first || must_collect) {
        if (unused.first) {
            free_rights(list_first(&unused, struct rights, in_unused));
        } else {
            must_collect = false;
            empty_the_unreachable();
        }
    }
    is_settling = false;
}

void rights_collect(void)
{
    must_collect = true;
    settle();
}

struct rights *rights_hold(struct rights *rights)
{
    if (rights)
        rights->users++;
    return rights;
}

void rights_release(struct rights *rights)
{
    if (!rights)
        return;
    if (!--rights->users)
        list_append(&unused, &rights->in_unused);
    /* A sender that slept may have been the last to lead to one. */
    for (size_t i = 0; i < rights->count; i++)
        must_collect |= rights->files[i]->users == rights->files[i]->in_flight;
    settle();
}
