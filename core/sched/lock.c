#include "core/sched/lock.h"

#include "core/base/clock.h"
#include "core/base/cpu.h"

#define COURTESY_NS (100 * NS_PER_US)

static struct spinlock lock;
static bool is_wanted;

static __attribute__((noinline)) bool wait_for_lock(u64 time)
{
    while (!spin_try_lock(&lock)) {
        if (!observe(is_wanted))
            publish(is_wanted, true);
        if (time != TIME_NEVER && clock_now() >= time)
            return false;
        cpu_answer_call(this_cpu()); /* the holder may be waiting for this CPU */
        spin_hint();
    }
    return true;
}

bool kernel_lock_before(u64 time)
{
    return spin_try_lock(&lock) || wait_for_lock(time);
}

void kernel_lock(void)
{
    if (!spin_try_lock(&lock))
        wait_for_lock(TIME_NEVER);
}

void kernel_lock_after_others(void)
{
    if (take_flag(is_wanted)) {
        for (u64 until = clock_after(COURTESY_NS); !observe(lock.held) && clock_now() < until;)
            spin_hint();
    }
    kernel_lock();
}

void kernel_unlock(void)
{
    spin_unlock(&lock);
}
