#include "host/machine/reset.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/util/log.h"
#include "host/util/progress.h"
#include "host/util/signals.h"

static _Noreturn void become_command(const char *command)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    (void)signal(SIGPIPE, SIG_DFL);
    if (nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
        execl("/bin/sh", "sh", "-c", command, NULL);
    _exit(EXIT_NOT_FOUND);
}

/* No message quotes the command, which may hold a BMC's password. */
void reset_board_with(const char *command)
{
    progress_pause(true);

    pid_t child = fork();
    int status;

    if (child < 0)
        fail("cannot start the command of --reset: %m");
    if (!child)
        become_command(command);
    while (waitpid(child, &status, 0) < 0) {
        if (errno != EINTR)
            fail("cannot wait for the command of --reset: %m");
        exit_if_stopped();
    }
    progress_pause(false);
    exit_if_stopped();
    if (status)
        fail("the command of --reset failed with status %d; reset the board by hand",
             WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status));
}
