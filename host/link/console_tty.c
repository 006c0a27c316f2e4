#include "host/link/console_tty.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <termios.h>
#include <unistd.h>

#include "host/util/log.h"

static const struct {
    u32 baud;
    speed_t speed;
} speeds[] = {
    {1200, B1200},       {2400, B2400},       {4800, B4800},       {9600, B9600},
    {19200, B19200},     {38400, B38400},     {57600, B57600},     {115200, B115200},
    {230400, B230400},   {460800, B460800},   {500000, B500000},   {576000, B576000},
    {921600, B921600},   {1000000, B1000000}, {1152000, B1152000}, {1500000, B1500000},
    {2000000, B2000000}, {2500000, B2500000}, {3000000, B3000000},
};

static int changed_tty = -1;
static struct termios saved;

static speed_t speed_of(u64 baud)
{
    u32 nearest = speeds[0].baud;

    for (size_t i = 0; i < ARRAY_SIZE(speeds); i++) {
        if (speeds[i].baud == baud)
            return speeds[i].speed;
        if (llabs((s64)speeds[i].baud - (s64)baud) < llabs((s64)nearest - (s64)baud))
            nearest = speeds[i].baud;
    }
    fail("--baud %" PRIu64 ": a tty has no such rate; the nearest is %u", baud, nearest);
}

static void make_raw(const char *path, int tty, u64 baud)
{
    struct termios raw = saved;
    speed_t speed = speed_of(baud);

    cfmakeraw(&raw);
    raw.c_iflag &= ~(tcflag_t)(IXOFF | IXANY | INPCK);
    raw.c_cflag &= ~(tcflag_t)(CRTSCTS | CSTOPB);
    raw.c_cflag |= CLOCAL | CREAD;
    cfsetspeed(&raw, speed);
    changed_tty = tty;
    if (atexit(tty_restore) || tcsetattr(tty, TCSANOW, &raw) || tcgetattr(tty, &raw))
        fail("cannot set up %s: %m", path);
    if (cfgetospeed(&raw) != speed)
        fail("%s cannot run at %" PRIu64 " baud; choose another --baud", path, baud);
}

int tty_open(const char *path, u64 baud)
{
    int tty = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

    if (tty < 0 && errno == EACCES)
        fail("cannot open %s: %m; join the group that owns it, usually dialout", path);
    if (tty < 0 ? errno == EBUSY : flock(tty, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        fail("%s is in use; close the program that has it open", path);
    if (tty < 0)
        fail("cannot open %s: %m", path);
    if (tcgetattr(tty, &saved))
        fail("%s is a device but not a tty; name a serial port, such as /dev/ttyUSB0", path);
    make_raw(path, tty, baud);
    return tty;
}

void tty_restore(void)
{
    if (changed_tty >= 0)
        tcsetattr(changed_tty, TCSANOW, &saved);
    changed_tty = -1;
}
