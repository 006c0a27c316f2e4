/*
 * Prints the address of each instruction that a program completes, by ptrace. A rep instruction is
 * printed once. One that raises a signal is not printed, which for int3 is also what PT decoders
 * do.
 */
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static long address_of(pid_t child)
{
    return ptrace(PTRACE_PEEKUSER, child, offsetof(struct user_regs_struct, rip), NULL);
}

/* The signal that stopped the child, or 0 if it was only the step. */
static int signal_for(pid_t child)
{
    siginfo_t info = {0};

    ptrace(PTRACE_GETSIGINFO, child, NULL, &info);
    return info.si_signo == SIGTRAP && info.si_code != SI_KERNEL ? 0 : info.si_signo;
}

int main(int argc, char **argv)
{
    pid_t child = argc > 1 ? fork() : -1;
    long pending = 0;
    int status;

    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execv(argv[1], argv + 1);
        _exit(127);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status))
        return 1;
    for (;;) {
        long address = address_of(child), delivered = pending;

        ptrace(PTRACE_SINGLESTEP, child, NULL, delivered);
        waitpid(child, &status, 0);
        if (!WIFSTOPPED(status)) {
            printf("%lx\n", address);
            return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
        }
        pending = signal_for(child);
        /* A step that delivers a signal stops at the handler's door, having run nothing. */
        if (!pending && !delivered && address_of(child) != address)
            printf("%lx\n", address);
    }
}
