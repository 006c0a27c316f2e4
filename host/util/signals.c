#include "host/util/signals.h"

#include <signal.h>
#include <stdlib.h>

#include "host/util/clock.h"
#include "host/util/log.h"

/* timeout(1) signals both its child and the whole group: that is one request. */
#define SAME_REQUEST_NS (200 * NS_PER_MS)

static volatile sig_atomic_t first_stop, urgent, stack_dump_wanted;

static void on_stop(int number)
{
    static u64 first_time;

    if (!first_stop) {
        first_stop = number;
        first_time = monotonic_ns();
    } else if (monotonic_ns() - first_time > SAME_REQUEST_NS) {
        urgent = true;
    }
}

static void on_stack_dump(int number)
{
    stack_dump_wanted = number;
}

static void handle(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler};

    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

void signals_catch(void)
{
    struct sigaction hangup;

    handle(SIGINT, on_stop);
    handle(SIGTERM, on_stop);
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) /* as under nohup */
        handle(SIGHUP, on_stop);
    handle(SIGUSR1, on_stack_dump);
    handle(SIGPIPE, SIG_IGN);
}

int stop_signal(void)
{
    return first_stop;
}

bool stop_is_urgent(void)
{
    return urgent;
}

void exit_if_stopped(void)
{
    if (!first_stop)
        return;
    log_note("stopped before the program started");
    exit(EXIT_SIGNAL_BASE + first_stop);
}

bool take_stack_dump_signal(void)
{
    if (!stack_dump_wanted)
        return false;
    stack_dump_wanted = 0;
    return true;
}
