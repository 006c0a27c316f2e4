/* Time off the CPU, and the kernel's own events as sources of samples. See docs/waits.md. */
#pragma once

#include "lib/wire/message.h"

/* Part of a job, as is the next. */
struct off_cpu_message {
    u64 is_wanted;
};
MESSAGE(off_cpu, MSG_OFF_CPU, is_wanted);

enum software_source {
    SOFTWARE_NONE,
    SOFTWARE_PAGE_FAULTS,
    SOFTWARE_SWITCHES,
    SOFTWARE_SYSCALLS,
    SOFTWARE_SOURCE_COUNT,
};

struct software_request_message {
    u64 source; /* enum software_source */
    u64 period;
};
MESSAGE(software_request, MSG_SOFTWARE_REQUEST, source, period);

/* Never reuse a number. */
enum wait_reason {
    WAIT_CPU,   /* it never blocked: it was new, was preempted, or yielded */
    WAIT_FUTEX, /* object: the word's address */
    WAIT_JOIN,  /* object: the thread that is to end */
    WAIT_SLEEP,
    WAIT_PIPE,
    WAIT_SOCKET,
    WAIT_CHILD,
    WAIT_FETCH, /* for a file of the host's */
    WAIT_INPUT, /* for the host's stdin */
    WAIT_LINK,  /* for room on the way to the host */
    WAIT_POLL,
    WAIT_TERMINAL,
    WAIT_SIGNAL,
    WAIT_STOPPED,
    WAIT_FILE_LOCK,
    WAIT_IPC,
    WAIT_OTHER,
    WAIT_REASON_COUNT,
};

/* What made a blocked thread runnable. */
enum wait_ending {
    WAIT_NOT_ENDED, /* nothing yet, when the run or capture stopped; or it never blocked */
    WAIT_ENDED_BY_THREAD,
    WAIT_ENDED_BY_SIGNAL,
    WAIT_ENDED_BY_TIMER,
    WAIT_ENDED_BY_HOST,
    WAIT_ENDING_COUNT,
};

/*
 * An EVENT_OFF_CPU sample is one whole absence from the CPUs. Its time is when that ended, its
 * period is how many ns it took, and these are its values.
 */
enum wait_value {
    WAIT_VALUE_REASON,
    WAIT_VALUE_OBJECT,
    WAIT_VALUE_OWNER, /* of a futex: the word in which glibc's mutex names its owner */
    WAIT_VALUE_ENDING,
    WAIT_VALUE_WAKER,       /* a thread, or 0 */
    WAIT_VALUE_RUNNABLE_NS, /* the last part of the period, in which it only lacked a CPU */
    WAIT_VALUE_IS_CUT,      /* the run or capture stopped, and the thread is still away */
    WAIT_VALUE_COUNT,
};

/* An EVENT_WAKE_UP sample has the stack of a thread as it woke or started another. */
enum wake_up_value {
    WAKE_UP_VALUE_THREAD,
    WAKE_UP_VALUE_COUNT,
};

/* At a thread's end, or the run's. It holds even where samples were lost. */
struct thread_time_message {
    u64 thread;
    u64 began, ended;
    u64 on_cpu, off_cpu; /* ns, while capture was on */
};
MESSAGE(thread_time, MSG_THREAD_TIME, thread, began, ended, on_cpu, off_cpu);
