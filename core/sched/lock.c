#include "core/sched/lock.h"

#include "core/base/clock.h"
#include "core/base/cpu.h"

static struct spinlock lock;

bool kernel_lock_before(u64 time)
{
    while (!spin_try_lock(&lock)) {
        if (time != TIME_NEVER && clock_now() >= time)
            return false;
        cpu_answer_call(this_cpu()); /* the holder may be waiting for this CPU */
        spin_hint();
    }
    return true;
}

void kernel_lock(void)
{
    kernel_lock_before(TIME_NEVER);
}

void kernel_unlock(void)
{
    spin_unlock(&lock);
}
