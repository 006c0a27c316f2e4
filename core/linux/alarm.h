/*
 * A repeating timer on any of the program's clocks: what itimers, POSIX timers and timerfd share.
 */
#pragma once

#include "core/linux/abi.h"
#include "core/sched/timer.h"

struct alarm {
    int clock;
    void (*ring)(struct alarm *alarm, u64 expirations);

    struct timer timer;
    u64 expiry, interval; /* ns on its clock; the expiry is 0 while it is off */
};

/* A `value` of 0 turns it off. */
void alarm_set(struct alarm *alarm, u64 value, u64 interval, bool is_absolute);

/* 0 if it is off. */
u64 alarm_time_left(const struct alarm *alarm);

/* Sets it from the itimerspec at `from` and stores the old one at `to`; either may be 0. */
s64 alarm_exchange(struct alarm *alarm, u64 from, u64 to, bool is_absolute);
