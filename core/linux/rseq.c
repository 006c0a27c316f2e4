#include "core/linux/rseq.h"

#include <linux/rseq.h>

#include "arch/paging.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

#define AREA_SIZE 32

static bool abort_sequence(const struct task *task, struct trap_frame *frame)
{
    u64 pointer = task->rseq_area + offsetof(struct rseq, rseq_cs), address;
    struct rseq_cs sequence;
    u32 signature;

    if (!get_user(&address, pointer))
        return false;
    if (!address)
        return true;
    if (!get_user(&sequence, address) || !clear_user(pointer, sizeof(address)))
        return false;
    if (frame->rip - sequence.start_ip >= sequence.post_commit_offset)
        return true;
    if (sequence.abort_ip >= USER_END ||
        !get_user(&signature, sequence.abort_ip - sizeof(signature)) ||
        signature != task->rseq_signature)
        return false;
    frame->rip = sequence.abort_ip;
    return true;
}

void rseq_resume(struct trap_frame *frame, bool for_signal)
{
    struct task *task = this_task();
    u32 cpu_twice[] = {this_cpu()->index, this_cpu()->index};

    if (!task->rseq_area || (task->rseq_turn == task->thread.running_since && !for_signal))
        return;
    task->rseq_turn = task->thread.running_since;
    if (!abort_sequence(task, frame) || !put_user(task->rseq_area, &cpu_twice))
        signal_kill_process(SIGSEGV, 0, "a broken rseq area");
}

SYSCALL(rseq, u64 area, u32 size, int flags, u32 signature)
{
    struct task *task = this_task();

    if (size != AREA_SIZE || area % AREA_SIZE || flags & ~RSEQ_FLAG_UNREGISTER ||
        (task->rseq_area ? area != task->rseq_area : flags))
        return -EINVAL;
    if (task->rseq_area && signature != task->rseq_signature)
        return -EPERM;
    if (task->rseq_area && !flags)
        return -EBUSY;
    if (!put_user(area + offsetof(struct rseq, cpu_id), &(s32){RSEQ_CPU_ID_UNINITIALIZED}))
        return -EFAULT;
    task->rseq_area = flags ? 0 : area;
    task->rseq_signature = signature;
    task->rseq_turn = 0;
    return 0;
}
