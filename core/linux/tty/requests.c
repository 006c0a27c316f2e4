/* The ioctls behind termios, for either side of a terminal. */

#include <asm/ioctls.h>

#include "core/linux/syscall.h"
#include "core/linux/tty/job_control.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

#define CONTROL(letter) ((letter) - '@')

const struct termios usual_modes = {
    .c_iflag = ICRNL | IXON,
    .c_oflag = OPOST | ONLCR,
    .c_cflag = B38400 | CS8 | CREAD,
    .c_lflag = ISIG | ICANON | ECHO | ECHOE | ECHOK | ECHOCTL | ECHOKE | IEXTEN,
    .c_cc = {[VINTR] = CONTROL('C'),
             [VQUIT] = CONTROL('\\'),
             [VERASE] = '\177',
             [VKILL] = CONTROL('U'),
             [VEOF] = CONTROL('D'),
             [VMIN] = 1,
             [VSTART] = CONTROL('Q'),
             [VSTOP] = CONTROL('S'),
             [VSUSP] = CONTROL('Z'),
             [VREPRINT] = CONTROL('R'),
             [VDISCARD] = CONTROL('O'),
             [VWERASE] = CONTROL('W'),
             [VLNEXT] = CONTROL('V')},
};

static s64 set_modes(struct terminal *terminal, u64 from, bool drops_input)
{
    struct termios modes;

    if (!get_user(&modes, from))
        return -EFAULT;
    if (modes.c_lflag & (ECHOPRT | EXTPROC))
        return syscall_unsupported(EINVAL);
    modes.c_cflag = (modes.c_cflag & ~(u32)(CSIZE | PARENB)) | CS8 | CREAD; /* there is no wire */
    if (drops_input)
        terminal_drop_input(terminal);
    terminal_set_modes(terminal, &modes);
    return 0;
}

static s64 set_window(struct terminal *terminal, u64 from)
{
    struct winsize window;

    if (!get_user(&window, from))
        return -EFAULT;
    if (memcmp(&window, &terminal->window, sizeof(window)) != 0)
        terminal_signal_foreground(terminal, SIGWINCH);
    terminal->window = window;
    return 0;
}

/* What one side writes is the other's input at once, so no output waits to be dropped. */
static s64 flush(struct terminal *terminal, bool is_master, u64 which)
{
    if (which > TCIOFLUSH)
        return -EINVAL;
    if (which != TCOFLUSH && is_master)
        terminal_drop_output(terminal, terminal->shown.size);
    else if (which != TCOFLUSH)
        terminal_drop_input(terminal);
    return 0;
}

static s64 control_flow(struct terminal *terminal, bool is_master, u64 action)
{
    if (action > TCION)
        return -EINVAL;
    if (is_master)
        return syscall_unsupported(EINVAL);
    if (action == TCOOFF || action == TCOON)
        terminal_set_stopped(terminal, action == TCOOFF);
    else
        terminal_show(terminal,
                      (struct bytes){&terminal->modes.c_cc[action == TCION ? VSTART : VSTOP], 1});
    return 0;
}

static s64 change(struct terminal *terminal, bool is_master, u32 request, u64 argument)
{
    s64 error = is_master ? 0 : terminal_check_foreground(terminal, SIGTTOU);

    if (error)
        return error;
    if (request == TCFLSH)
        return flush(terminal, is_master, argument);
    if (request == TCXONC)
        return control_flow(terminal, is_master, argument);
    return set_modes(terminal, argument, request == TCSETSF);
}

s64 terminal_ioctl(struct file *file, bool is_master, u32 request, u64 argument)
{
    struct terminal *terminal = file->state;

    switch (request) {
    case TCGETS:
        return put_user(argument, &terminal->modes) ? 0 : -EFAULT;
    case TCSETS:
    case TCSETSW:
    case TCSETSF:
    case TCFLSH:
    case TCXONC:
        return change(terminal, is_master, request, argument);
    case TCSBRK: /* also tcdrain() */
    case TCSBRKP:
        return 0;
    case TIOCOUTQ:
    case TIOCGETD:
        return put_user(argument, &(int){0}) ? 0 : -EFAULT;
    case TIOCGWINSZ:
        return put_user(argument, &terminal->window) ? 0 : -EFAULT;
    case TIOCSWINSZ:
        return set_window(terminal, argument);
    case TIOCSCTTY:
    case TIOCNOTTY:
    case TIOCGPGRP:
    case TIOCSPGRP:
    case TIOCGSID:
        return job_control_ioctl(terminal, is_master, request, argument);
    case TIOCGPTN: /* how libc asks whether this is a master */
        return -ENOTTY;
    default:
        return _IOC_TYPE(request) == _IOC_TYPE(TCGETS) ? syscall_unsupported(ENOTTY) : -ENOTTY;
    }
}
