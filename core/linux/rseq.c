#include "core/linux/rseq.h"

#include <linux/rseq.h>

#include "arch/paging.h"
#include "core/linux/signal/delivery.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

#define AREA_SIZE 32

/* The start of struct rseq. */
struct area_head {
    u32 cpu_twice[2];
    u64 sequence;
};

static bool abort_sequence(const struct task *task, struct trap_frame *frame, u64 address)
{
    u64 pointer = task->rseq_area + offsetof(struct rseq, rseq_cs);
    struct rseq_cs sequence;
    u32 signature;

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

/* Most turns begin outside a sequence and on the same CPU, and need no more than this one read. */
static bool update_area(const struct task *task, struct trap_frame *frame)
{
    u32 cpu = this_cpu()->index;
    struct area_head head;

    if (!get_user(&head, task->rseq_area) ||
        (head.sequence && !abort_sequence(task, frame, head.sequence)))
        return false;
    return (head.cpu_twice[0] == cpu && head.cpu_twice[1] == cpu) ||
           put_user(task->rseq_area, &((u32[2]){cpu, cpu}));
}

void rseq_resume(struct trap_frame *frame, bool for_signal)
{
    struct task *task = this_task();

    if (!task->rseq_area || (task->rseq_turn == task->thread.running_since && !for_signal))
        return;
    task->rseq_turn = task->thread.running_since;
    if (!update_area(task, frame))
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
    cpu_note_chores(this_cpu());
    return 0;
}
