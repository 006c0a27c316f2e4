/* Controlling terminals, and streams that processes share. Compared with Linux. */
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "tests/workloads/sockets.h"

static int master, slave;

static void block(int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static int next_signal(void)
{
    sigset_t blocked;

    sigprocmask(SIG_BLOCK, NULL, &blocked);
    return sigtimedwait(&blocked, NULL, &(struct timespec){10, 0});
}

static int start(void (*work)(void))
{
    int child = fork();

    if (!child) {
        work();
        _exit(0);
    }
    return child;
}

static int status_of(int child)
{
    int status = -1;

    waitpid(child, &status, WUNTRACED);
    return status;
}

static void read_in_background(void)
{
    setpgid(0, 0);
    SHOW(write(slave, "a", 1));
    SHOW(read(slave, bytes, 10));
    if (write(slave, "!", 1) == 1)
        SHOW(read(slave, bytes, 10));
}

static void change_modes_in_background(void)
{
    setpgid(0, 0);
    SHOW(tcflush(slave, TCIFLUSH));
    signal(SIGTTIN, SIG_IGN);
    SHOW(read(slave, bytes, 1));
}

static void lead_a_session(void)
{
    SHOW(openpty(&master, &slave, NULL, NULL, NULL));
    SHOW(ioctl(slave, TIOCSCTTY, 0));
    SHOW(setsid() == getpid());
    SHOW(open("/dev/tty", O_RDWR));
    SHOW(close(open(ttyname(slave), O_RDWR)));
    SHOW(isatty(open("/dev/tty", O_RDWR)));
    SHOW(tcgetpgrp(master) == getpid() && tcgetsid(slave) == getpid());
    SHOW(tcsetpgrp(slave, getppid()));

    int child = start(change_modes_in_background);
    SHOW(status_of(child));
    SHOW(kill(child, SIGKILL) ?: status_of(child));

    child = start(read_in_background);
    SHOW(status_of(child));
    SHOW(tcsetpgrp(slave, child) + write(master, "line\n", 5));
    kill(child, SIGCONT);
    while (read(master, bytes, 1) == 1 && bytes[0] != '!')
        continue;
    SHOW(write(master, "\3", 1) == 1 ? status_of(child) : -1);

    signal(SIGTTOU, SIG_IGN);
    SHOW(tcsetpgrp(slave, getpid()));
    block(SIGWINCH);
    block(SIGHUP);
    SHOW(ioctl(master, TIOCSWINSZ, &(struct winsize){10, 20}) ?: next_signal());
    SHOW(close(master) ?: next_signal());
    SHOW(open("/dev/tty", O_RDWR));
}

static int report[2];

static void outlive_the_leader(void)
{
    int number = next_signal();

    SHOW(write(report[1], &number, sizeof(number)) < 0);
}

static void leave_a_child_behind(void)
{
    setsid();
    ioctl(slave, TIOCSCTTY, 0);
    block(SIGHUP);
    start(outlive_the_leader);
}

static void a_leader_exits(void)
{
    int number;

    SHOW(openpty(&master, &slave, NULL, NULL, NULL) + pipe(report));

    int status = status_of(start(leave_a_child_behind));
    close(report[1]);
    while (read(report[0], &number, sizeof(number)) > 0)
        continue;
    SHOW(status);
    SHOW(number);
    SHOW(tcgetpgrp(master));
}

static int pair[2];

static void speak(void)
{
    SHOW(write(pair[1], "a", 1));
}

/* As nginx's master hears from its workers. */
static void sharing_a_socket(void)
{
    int epoll = epoll_create1(0);
    struct epoll_event event = {EPOLLIN | EPOLLET};

    SHOW(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    block(SIGIO);
    SHOW(ioctl(pair[0], FIOASYNC, &(int){1}) + fcntl(pair[0], F_SETOWN, getpid()));
    SHOW(fcntl(pair[0], F_GETOWN) == getpid() && fcntl(pair[0], F_GETFL) & O_ASYNC);
    SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, pair[0], &event));
    SHOW(status_of(start(speak)));
    SHOW(next_signal());
    SHOW(epoll_wait(epoll, &event, 1, 0));
}

int main(void)
{
    setbuf(stdout, NULL);
    SHOW(status_of(start(lead_a_session)));
    a_leader_exits();
    sharing_a_socket();
    return 0;
}
