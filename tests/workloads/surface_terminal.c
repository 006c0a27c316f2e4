/* Pseudo-terminals and their line discipline. Compared with Linux. */
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/workloads/observe.h"

static int master, slave;
static struct termios modes;

/* After a pause, in which Linux passes on what was written. */
static int events_of(int descriptor)
{
    struct pollfd item = {descriptor, POLLIN | POLLOUT, 0};

    usleep(5000);
    poll(&item, 1, 0);
    return item.revents;
}

static void print_escaped(const char *text, long size)
{
    for (long i = 0; i < size; i++)
        printf(text[i] >= ' ' && text[i] < 0x7f ? "%c" : "\\%o", (unsigned char)text[i]);
}

static void show_reads(const char *side, int descriptor)
{
    char text[100];

    while ((events_of(descriptor) & (POLLIN | POLLHUP)) == POLLIN) {
        printf(" %s \"", side);
        print_escaped(text, read(descriptor, text, sizeof(text)));
        printf("\"");
    }
}

static void put(int descriptor, const char *text)
{
    print_escaped(text, write(descriptor, text, strlen(text)));
    show_reads("read", slave);
    show_reads("shown", master);
    puts("");
}

static void flip(tcflag_t *flags, tcflag_t which)
{
    *flags ^= which;
    tcsetattr(slave, TCSANOW, &modes);
}

static void opening(void)
{
    master = posix_openpt(O_RDWR | O_NOCTTY);
    SHOW(open(ptsname(master), O_RDWR | O_NOCTTY));
    SHOW(grantpt(master) + unlockpt(master));
    SHOW(events_of(master));
    slave = open(ptsname(master), O_RDWR | O_NOCTTY);
    SHOW(isatty(master) + isatty(slave));
    SHOW(strcmp(ttyname(slave), ptsname(master)));
    SHOW(ptsname(slave));
    SHOW(tcgetpgrp(slave));
    SHOW(tcgetattr(slave, &modes));
    printf("%o %o %o %o ", modes.c_iflag, modes.c_oflag, modes.c_cflag, modes.c_lflag);
    print_escaped((char *)modes.c_cc, VEOL2 + 1);
    puts("");
}

static void editing(void)
{
    int waiting;

    put(master, "no end yet");
    put(master, "\rsecond\n");
    put(master, "\177ab\177c\1\177\tx\177\177\n");
    put(master, "one two, \27three\25four\26\25\22\n");
    put(master, "part\4\4");
    put(master, "dropped");
    put(master, "\3kept\n");
    SHOW(write(master, "ab\ncd\4ef", 8) + events_of(slave));
    SHOW(ioctl(slave, FIONREAD, &waiting) ?: waiting);
    SHOW(tcflush(slave, TCIFLUSH));
    put(master, "\n");
    flip(&modes.c_iflag, IUTF8);
    put(master, "a\303\251\177\n");
    flip(&modes.c_lflag, ECHOE);
    put(master, "ab\177c\25d\n");
    flip(&modes.c_lflag, ECHO | ECHONL);
    put(master, "secret\n");
}

static void output(void)
{
    put(slave, "a\tb\r\n");
    flip(&modes.c_oflag, XTABS | OLCUC | ONOCR);
    put(slave, "\ra\tb\r\n");
    flip(&modes.c_oflag, OPOST);
    put(slave, "a\tb\r\n");
    put(master, "\23");
    SHOW(events_of(slave));
    put(master, "\21");
    SHOW(events_of(slave));
}

static void raw_input(void)
{
    char text[10];

    put(master, "unfinished");
    flip(&modes.c_lflag, ICANON | ECHO);
    put(master, "\177\4\r");
    cfmakeraw(&modes);
    modes.c_cc[VMIN] = 3;
    SHOW(tcsetattr(slave, TCSAFLUSH, &modes));
    put(master, "\3\r");
    put(master, "c");
    for (int least = 0; least < 6; least += 5) {
        modes.c_cc[VMIN] = least;
        modes.c_cc[VTIME] = 1;
        tcsetattr(slave, TCSANOW, &modes);
        SHOW(write(master, "ab", least ? 2 : 0));
        SHOW(read(slave, text, sizeof(text)));
    }
}

static void hanging_up(void)
{
    struct winsize window = {24, 132};
    char text[10];

    SHOW(openpty(&master, &slave, NULL, NULL, &window));
    SHOW(ioctl(master, TIOCGWINSZ, &window) ?: window.ws_col);
    SHOW(write(slave, "last", 4) + close(slave));
    SHOW(events_of(master));
    SHOW(read(master, text, sizeof(text)));
    SHOW(read(master, text, sizeof(text)));

    slave = open(ptsname(master), O_RDWR | O_NOCTTY);
    SHOW(events_of(master));
    SHOW(write(master, "lost\n", 5) + close(master));
    SHOW(events_of(slave));
    SHOW(read(slave, text, sizeof(text)));
    SHOW(write(slave, "a", 1));
    SHOW(tcgetattr(slave, &modes));
}

int main(void)
{
    opening();
    editing();
    output();
    raw_input();
    hanging_up();
    return 0;
}
