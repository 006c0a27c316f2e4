/* Signals, timers and the calls that they interrupt. */

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/workloads/observe.h"

static volatile int calls, last_code, last_value, ran_on_own_stack;
static char own_stack[64 * 1024];
static int wake_pipe[2];

static void note(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    calls++;
    last_code = info->si_code;
    last_value = last_value * 10 + (info->si_code == SI_QUEUE ? info->si_value.sival_int : 0);
    ran_on_own_stack = (char *)&info >= own_stack && (char *)&info < own_stack + sizeof(own_stack);
    __asm__ volatile("pcmpeqd %%xmm5, %%xmm5" ::: "xmm5");
}

static void feed_pipe(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    calls += (int)write(wake_pipe[1], "x", 1);
}

static void skip_instruction(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

    registers[REG_RIP] += number == SIGTRAP ? 0 : 2;
    registers[REG_RAX] = 100 * number + info->si_code;
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags},
              NULL);
    calls = 0;
}

static void masks(void)
{
    sigset_t set, old, pending;

    handle(SIGUSR1, note, 0);
    handle(SIGRTMIN, note, 0);
    sigfillset(&set);
    sigprocmask(SIG_BLOCK, &set, &old);
    for (int i = 1; i <= 3; i++) {
        raise(SIGUSR1);
        sigqueue(getpid(), SIGRTMIN, (union sigval){i});
    }
    sigpending(&pending);
    SHOW(sigismember(&pending, SIGUSR1));
    SHOW(calls);
    sigdelset(&set, SIGRTMIN);
    SHOW(sigsuspend(&set));
    SHOW(last_value);
    sigprocmask(SIG_SETMASK, &old, &set);
    SHOW(sigismember(&set, SIGRTMIN));
    SHOW(calls);
    SHOW(last_code);
    SHOW(sigaction(SIGKILL, &(struct sigaction){.sa_handler = SIG_IGN}, NULL));
    SHOW(raise(SIGWINCH));
}

static void waiting(void)
{
    sigset_t set;
    siginfo_t info;

    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    sigprocmask(SIG_BLOCK, &set, NULL);
    SHOW(sigtimedwait(&set, &info, &(struct timespec){0, 1000000}));
    kill(getpid(), SIGUSR2);
    SHOW(sigwaitinfo(&set, &info));
    SHOW(info.si_pid == getpid());
}

static void stacks(void)
{
    stack_t stack = {own_stack, 0, sizeof(own_stack)};

    SHOW(sigaltstack(&(stack_t){own_stack, 0, 100}, NULL));
    SHOW(sigaltstack(&stack, NULL));
    handle(SIGUSR1, note, SA_ONSTACK | SA_RESETHAND);
    raise(SIGUSR1);
    SHOW(ran_on_own_stack);
    SHOW(signal(SIGUSR1, SIG_IGN) == SIG_DFL);
}

static void alarm_soon(int which, long interval)
{
    setitimer(which, &(struct itimerval){{0, interval}, {0, 20000}}, NULL);
}

/* The timer repeats, since on a busy machine its first signal may come before the call. */
static void interruption(void)
{
    struct timespec left;
    char byte;

    SHOW(pipe(wake_pipe));
    handle(SIGALRM, note, 0);
    alarm_soon(ITIMER_REAL, 20000);
    SHOW(read(wake_pipe[0], &byte, 1));
    handle(SIGALRM, note, SA_RESTART);
    SHOW(nanosleep(&(struct timespec){1000, 0}, &left));
    SHOW(left.tv_sec > 900 && left.tv_sec <= 1000);
    SHOW(poll(NULL, 0, -1));
    SHOW(pause());
    handle(SIGALRM, feed_pipe, SA_RESTART);
    SHOW(read(wake_pipe[0], &byte, 1));
    alarm(1000);
    SHOW(alarm(0) > 900);

    handle(SIGPIPE, note, 0);
    close(wake_pipe[0]);
    SHOW(write(wake_pipe[1], "x", 1));
    SHOW(calls);
}

static void registers_survive(void)
{
    long kept;

    handle(SIGPROF, note, 0);
    alarm_soon(ITIMER_PROF, 1000);
    __asm__ volatile("movq %2, %%xmm5\n"
                     "1: cmpl $5, %1\n"
                     "jl 1b\n"
                     "movq %%xmm5, %0"
                     : "=r"(kept)
                     : "m"(calls), "r"(12345L)
                     : "xmm5", "cc");
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    SHOW(kept);
}

static void posix_timer(void)
{
    timer_t timer;
    sigset_t set;
    siginfo_t info;

    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    SHOW(timer_create(CLOCK_MONOTONIC,
                      &(struct sigevent){.sigev_signo = SIGUSR2, .sigev_value = {42}}, &timer));
    SHOW(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000000}}, NULL));
    SHOW(sigwaitinfo(&set, &info));
    SHOW(info.si_value.sival_int);
    SHOW(timer_delete(timer));
}

static void timers_that_share_a_blocked_signal(void)
{
    struct itimerspec often = {{0, 1000000}, {0, 1000000}};
    timer_t timers[2];
    sigset_t set;
    siginfo_t info;
    int seen = 0;

    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    for (int i = 0; i < 2; i++) {
        timer_create(CLOCK_MONOTONIC,
                     &(struct sigevent){.sigev_signo = SIGUSR2, .sigev_value = {i}}, &timers[i]);
        timer_settime(timers[i], 0, &often, NULL);
    }
    usleep(50000); /* a longer sleep only adds to the overruns */
    for (int i = 0; i < 2; i++) {
        SHOW(sigwaitinfo(&set, &info));
        SHOW(info.si_overrun >= 40);
        SHOW(timer_getoverrun(timers[info.si_value.sival_int]) == info.si_overrun);
        seen |= 1 << info.si_value.sival_int;
    }
    SHOW(seen);
    timer_delete(timers[0]);
    timer_delete(timers[1]);
}

#define SIGNAL_FROM(instruction)                                                                   \
    ({                                                                                             \
        long result = 0;                                                                           \
        __asm__ volatile("xor %%ecx, %%ecx;" instruction : "+a"(result) : : "rcx", "rdx");         \
        result;                                                                                    \
    })

static void faults(void)
{
    handle(SIGILL, skip_instruction, 0);
    handle(SIGFPE, skip_instruction, 0);
    handle(SIGSEGV, skip_instruction, 0);
    handle(SIGTRAP, skip_instruction, 0);
    SHOW(SIGNAL_FROM("ud2"));
    SHOW(SIGNAL_FROM("div %%ecx"));
    SHOW(SIGNAL_FROM("wrmsr"));
    SHOW(SIGNAL_FROM("in $0x80, %%al"));
    SHOW(SIGNAL_FROM("int3"));
}

int main(void)
{
    masks();
    waiting();
    stacks();
    interruption();
    registers_survive();
    posix_timer();
    timers_that_share_a_blocked_signal();
    faults();
    return 0;
}
