/*
 * A lock for short sections that wait for nothing. The kernel runs with interrupts off, so only
 * the NMI handler must stay away. It is unfair on purpose: a queue stalls behind a virtual CPU that
 * its host has put aside.
 */
#pragma once

#include "arch/instructions.h"

struct spinlock {
    bool held;
};

static inline bool spin_try_lock(struct spinlock *lock)
{
    return !__atomic_load_n(&lock->held, __ATOMIC_RELAXED) &&
           !__atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE);
}

static inline void spin_lock(struct spinlock *lock)
{
    while (!spin_try_lock(lock))
        spin_hint();
}

static inline void spin_unlock(struct spinlock *lock)
{
    __atomic_store_n(&lock->held, false, __ATOMIC_RELEASE);
}

/* For a value that another CPU or the NMI handler reads without a lock. */
#define publish(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define observe(place)        __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define take_flag(place)      __atomic_exchange_n(&(place), false, __ATOMIC_ACQ_REL)
