/* Syscalls about where threads run. */

#include <linux/membarrier.h>

#include "core/linux/syscall.h"
#include "core/linux/task.h"
#include "core/space/tlb.h"
#include "core/space/user_copy.h"

SYSCALL(sched_yield, void)
{
    sched_yield();
    return 0;
}

SYSCALL(sched_getaffinity, s32 id, size_t size, u64 mask)
{
    const struct task *task = task_by_id(id);
    size_t needed = align_up(program_cpu_count, 64) / 8;

    if (size < needed || size % sizeof(u64))
        return -EINVAL;
    if (!task)
        return -ESRCH;
    return copy_to_user(mask, &task->thread.affinity, needed) ? (s64)needed : -EFAULT;
}

SYSCALL(sched_setaffinity, s32 id, u32 size, u64 mask)
{
    struct task *task = task_by_id(id);
    struct cpu_set asked = {0}, allowed = {0};
    bool any = false;

    if (!copy_from_user(&asked, mask, MIN(size, sizeof(asked))))
        return -EFAULT;
    if (!task)
        return -ESRCH;
    for_each_program_cpu(cpu) {
        if (cpu_set_has(&asked, cpu->index)) {
            cpu_set_add(&allowed, cpu->index);
            any = true;
        }
    }
    if (!any)
        return -EINVAL;
    sched_set_affinity(&task->thread, &allowed);
    return 0;
}

SYSCALL(getcpu, u64 cpu_out, u64 node_out)
{
    u32 cpu = this_cpu()->index, node = this_cpu()->node;

    return (!cpu_out || put_user(cpu_out, &cpu)) && (!node_out || put_user(node_out, &node))
               ? 0
               : -EFAULT;
}

/* The interrupt is the barrier. */
static void do_nothing(struct cpu *cpu)
{
    (void)cpu;
}

SYSCALL(membarrier, int command)
{
    int barriers = MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_PRIVATE_EXPEDITED |
                   MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE;
    int registrations = MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED |
                        MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE;

    if (command == MEMBARRIER_CMD_QUERY)
        return barriers | registrations;
    if (command & ~(barriers | registrations))
        return -EINVAL;
    if (command == MEMBARRIER_CMD_GLOBAL)
        cpus_call_in_turn(do_nothing);
    else if (command & barriers)
        space_call(this_space(), do_nothing);
    return 0;
}
