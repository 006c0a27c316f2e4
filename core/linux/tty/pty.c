#include "core/linux/tty/pty.h"

#include <asm/ioctls.h>

#include "core/linux/fs/console.h"
#include "core/linux/fs/special.h"
#include "core/linux/identity.h"
#include "core/linux/syscall.h"
#include "core/linux/tty/job_control.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

#define FIRST_NUMBER  3 /* after the host's three streams */
#define MAX_TERMINALS 4096
#define TTY_DEVICE    (5 << 8)
#define MASTER_DEVICE (5 << 8 | 2)
#define PIECE         256

struct list terminals JOB_STATE; /* by number */

static void free_if_unused(struct terminal *terminal)
{
    if (!terminal->is_hung_up || terminal->slaves)
        return;
    queue_drop(&terminal->shown, terminal->shown.size);
    heap_free(terminal->typed.cells);
    heap_free(terminal);
}

static s64 read_slave(struct file *file, struct transfer *to)
{
    return terminal_check_foreground(file->state, SIGTTIN) ?: terminal_read(file, to);
}

static s64 write_slave(struct file *file, struct transfer *from)
{
    struct terminal *terminal = file->state;
    s64 error = terminal_has(terminal, TOSTOP) ? terminal_check_foreground(terminal, SIGTTOU) : 0;
    size_t done = 0;

    while (from->left && !error) {
        u8 piece[PIECE];
        size_t part = MIN(from->left, sizeof(piece));

        if (terminal->is_hung_up)
            error = -EIO;
        else if (!terminal_takes_output(terminal))
            error = from->never_wait ? -EAGAIN : file_wait(file, POLLOUT);
        else if (!transfer_take(from, piece, part))
            error = -EFAULT;
        else if (!terminal_show(terminal, (struct bytes){piece, part}))
            error = -ENOMEM;
        else
            done += part;
    }
    return count_or_error(done, error);
}

static u32 poll_slave(struct file *file, u32 wanted)
{
    const struct terminal *terminal = file->state;

    (void)wanted;
    if (terminal->is_hung_up)
        return POLL_EVERYTHING;
    return (terminal_has_input(terminal) ? POLLIN : 0) |
           (terminal_takes_output(terminal) ? POLLOUT : 0);
}

static size_t ready_for_slave(const struct file *file)
{
    return terminal_input_ready(file->state);
}

static s64 slave_ioctl(struct file *file, u32 request, u64 argument)
{
    const struct terminal *terminal = file->state;

    return terminal->is_hung_up ? -EIO : terminal_ioctl(file, false, request, argument);
}

static s64 attach_slave(struct file *file, struct terminal *terminal)
{
    if (!terminal || terminal->is_locked)
        return -EIO;
    file->state = terminal;
    file->readiness = &terminal->slave_readiness;
    terminal->slaves++;
    terminal->had_slave = true;
    if (!(file->flags & O_NOCTTY) && file_is_readable(file))
        terminal_take_control(terminal);
    return 0;
}

static s64 open_slave(struct file *file)
{
    return attach_slave(file, (struct terminal *)file->node->argument);
}

static void close_slave(struct file *file)
{
    struct terminal *terminal = file->state;

    if (!terminal || --terminal->slaves)
        return;
    readiness_signal(&terminal->master_readiness, POLL_EVERYTHING);
    free_if_unused(terminal);
}

static const struct file_ops slave_ops = {
    .open = open_slave,
    .receive = read_slave,
    .send = write_slave,
    .poll = poll_slave,
    .bytes_ready = ready_for_slave,
    .ioctl = slave_ioctl,
    .close = close_slave,
};

static bool slaves_have_left(const struct terminal *terminal)
{
    return terminal->had_slave && !terminal->slaves;
}

static s64 read_master(struct file *file, struct transfer *to)
{
    struct terminal *terminal = file->state;

    while (to->left && !terminal->shown.size) {
        if (slaves_have_left(terminal))
            return -EIO;

        s64 error = to->never_wait ? -EAGAIN : file_wait(file, POLLIN);
        if (error)
            return error;
    }

    size_t size = MIN(to->left, terminal->shown.size);
    if (!queue_copy(&terminal->shown, 0, to, size))
        return -EFAULT;
    terminal_drop_output(terminal, size);
    return (s64)size;
}

static s64 write_master(struct file *file, struct transfer *from)
{
    size_t size = from->left;
    s64 error = 0;

    while (from->left && !error) {
        u8 character;

        if ((size - from->left) % PAGE_SIZE == 0)
            syscall_pause_after(size - from->left);
        if (!terminal_takes_input(file->state))
            error = from->never_wait ? -EAGAIN : file_wait(file, POLLOUT);
        else if (!transfer_take(from, &character, 1))
            error = -EFAULT;
        else
            terminal_type(file->state, character);
    }
    return count_or_error(size - from->left, error);
}

static u32 poll_master(struct file *file, u32 wanted)
{
    const struct terminal *terminal = file->state;

    (void)wanted;
    return (terminal->shown.size ? POLLIN : 0) | (terminal_takes_input(terminal) ? POLLOUT : 0) |
           (slaves_have_left(terminal) ? POLLHUP : 0);
}

static size_t ready_for_master(const struct file *file)
{
    return ((const struct terminal *)file->state)->shown.size;
}

static s64 master_ioctl(struct file *file, u32 request, u64 argument)
{
    struct terminal *terminal = file->state;
    int value = terminal->is_locked;

    switch (request) {
    case TIOCGPTN:
        return put_user(argument, &terminal->number) ? 0 : -EFAULT;
    case TIOCGPTLCK:
        return put_user(argument, &value) ? 0 : -EFAULT;
    case TIOCSPTLCK:
        if (!get_user(&value, argument))
            return -EFAULT;
        terminal->is_locked = value;
        return 0;
    case TIOCGPTPEER:
        return file_open_special(terminal->node, (u32)argument & ~(u32)O_PATH);
    default:
        return terminal_ioctl(file, true, request, argument);
    }
}

static s64 open_master(struct file *file)
{
    struct list_link *successor = terminals.first;
    u32 number = FIRST_NUMBER;

    for (; successor && container_of(successor, struct terminal, link)->number == number; number++)
        successor = successor->next;
    if (number == MAX_TERMINALS)
        return -ENOSPC;

    struct terminal *terminal = heap_alloc(sizeof(*terminal));
    u16 *cells = terminal ? heap_alloc(TYPED_CAPACITY * sizeof(*cells)) : NULL;
    struct node *node = cells ? special_node(S_IFCHR | 0620, "/dev/pts/%u", number) : NULL;
    if (!node) {
        heap_free(cells);
        heap_free(terminal);
        return -ENOMEM;
    }
    node->user_id = this_credentials()->user.effective;
    *terminal = (struct terminal){.number = number,
                                  .node = node_hold(node),
                                  .modes = usual_modes,
                                  .typed.cells = cells,
                                  .is_locked = true};
    list_insert(&terminals, &terminal->link, successor);
    node->ops = &slave_ops;
    node->device = SLAVE_DEVICE(number);
    node->argument = (u64)terminal;
    file->state = terminal;
    file->readiness = &terminal->master_readiness;
    return 0;
}

static void hang_up(struct file *master)
{
    struct terminal *terminal = master->state;

    if (!terminal)
        return;
    terminal_lose_session(terminal);
    terminal_drop_input(terminal);
    terminal->is_hung_up = true;
    readiness_signal(&terminal->slave_readiness, POLL_EVERYTHING);
    list_remove(&terminal->link);
    terminal->node->argument = 0;
    if (terminal->node->links)
        entry_set(terminal->node->entry, NULL);
    node_release(terminal->node);
    free_if_unused(terminal);
}

static const struct file_ops master_ops = {
    .open = open_master,
    .receive = read_master,
    .send = write_master,
    .poll = poll_master,
    .bytes_ready = ready_for_master,
    .ioctl = master_ioctl,
    .close = hang_up,
};

/* The file turns into one of the caller's controlling terminal. */
static s64 open_controlling(struct file *file)
{
    struct terminal *terminal = controlling_terminal();

    if (!terminal)
        return is_in_hosts_session() ? console_open_terminal(file) : -ENXIO;
    file->ops = &slave_ops;
    return attach_slave(file, terminal);
}

static const struct file_ops controlling_ops = {.open = open_controlling, .send = write_slave};

static bool create_device(const char *path, const struct file_ops *ops, u64 device)
{
    struct node *node = special_node(S_IFCHR | 0666, "%s", path);

    if (node) {
        node->ops = ops;
        node->device = device;
    }
    return node != NULL;
}

bool pty_create_devices(void)
{
    return create_device("/dev/ptmx", &master_ops, MASTER_DEVICE) &&
           create_device("/dev/tty", &controlling_ops, TTY_DEVICE);
}
