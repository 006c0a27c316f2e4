#include "host/link/console_command.h"

#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/util/log.h"

#define EXIT_CHECKS   50
#define EXIT_CHECK_US 10000

static pid_t child;

/*
 * It keeps our controlling terminal, where ssh asks for a password. Ctrl-C would reach it too, and
 * cut the line that we need to stop the run.
 */
static _Noreturn void become_command(const char *command, int terminal)
{
    (void)signal(SIGINT, SIG_IGN);
    (void)signal(SIGPIPE, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (dup2(terminal, STDIN_FILENO) >= 0 && dup2(terminal, STDOUT_FILENO) >= 0)
        execl("/bin/sh", "sh", "-c", command, NULL);
    _exit(EXIT_NOT_FOUND);
}

/* A pty and not a pipe, because console clients expect a terminal. */
int command_open(const char *command)
{
    struct termios raw = {.c_cflag = CREAD};
    int ours, theirs;

    if (!*command)
        fail("exec: names no command; write, say, 'exec:ipmitool -I lanplus -H BMC sol activate'");
    cfmakeraw(&raw);
    cfsetspeed(&raw, B115200);
    if (openpty(&ours, &theirs, NULL, &raw, NULL) || fcntl(ours, F_SETFD, FD_CLOEXEC) ||
        fcntl(theirs, F_SETFD, FD_CLOEXEC) || atexit(command_end) || (child = fork()) < 0)
        fail("cannot start exec:%s: %m", command);
    if (!child)
        become_command(command, theirs);
    close(theirs);
    return ours;
}

static bool exits_soon(void)
{
    for (unsigned checks = 0; checks < EXIT_CHECKS; checks++) {
        if (waitpid(child, NULL, WNOHANG))
            return true;
        usleep(EXIT_CHECK_US);
    }
    return false;
}

/* Left to end by itself if it will, since a BMC allows one session and must be told that it is
 * over. */
void command_end(void)
{
    if (child > 0 && !exits_soon()) {
        kill(child, SIGTERM);
        if (!exits_soon()) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
        }
    }
    child = 0;
}
