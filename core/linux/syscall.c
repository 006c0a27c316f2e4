#include "core/linux/syscall.h"

#include "core/link/notes.h"
#include "core/link/outbox.h"
#include "core/linux/program.h"
#include "core/linux/signal/signal.h"
#include "core/memory/pages.h"
#include "core/sched/thread.h"
#include "lib/format.h"
#include "lib/string.h"

#define SYSCALL_LIMIT 512 /* also stands for every higher number */

typedef s64 syscall_function(u64, u64, u64, u64, u64, u64);

/* linker.ld */
extern const struct syscall_entry syscalls_start[], syscalls_end[];

static const char *const names[SYSCALL_LIMIT + 1] = {
#include <syscall_names.inc>
    [SYSCALL_LIMIT] = "(no such syscall)",
};

static syscall_function *table[SYSCALL_LIMIT + 1];
static u64 unsupported_calls[SYSCALL_LIMIT + 1] JOB_STATE;
static u64 call_count JOB_STATE;

void syscalls_init(void)
{
    for (const struct syscall_entry *entry = syscalls_start; entry < syscalls_end; entry++)
        table[entry->number] = (syscall_function *)entry->function;
}

static size_t number_in(const struct trap_frame *frame)
{
    return MIN((u32)frame->error, SYSCALL_LIMIT);
}

void syscall_dispatch(struct trap_frame *frame)
{
    syscall_function *function = table[number_in(frame)];

    call_count++;
    frame->rax = (u64)(function ? function(frame->rdi, frame->rsi, frame->rdx, frame->r10,
                                           frame->r8, frame->r9)
                                : syscall_unsupported(ENOSYS));
}

bool syscall_pause_after(u64 done)
{
    if (done < PAUSE_INTERVAL || done % PAUSE_INTERVAL >= PAGE_SIZE)
        return true;
    run_calls->pause();
    return !task_is_dying(this_task());
}

s64 syscall_unsupported(int error)
{
    unsupported_calls[number_in(thread_frame(this_thread()))]++;
    return -error;
}

void syscalls_report(void)
{
    run_report_statistic("syscalls", call_count);
    for (size_t number = 0; number < ARRAY_SIZE(unsupported_calls); number++) {
        char unnamed[32];

        if (!unsupported_calls[number])
            continue;
        format_text(unnamed, sizeof(unnamed), "syscall_%zu", number);
        outbox_describe(&note_layout, &(struct note_message){
                                          .kind = NOTE_UNSUPPORTED_SYSCALL,
                                          .value = unsupported_calls[number],
                                          .text = bytes_of_text(names[number] ?: unnamed),
                                      });
    }
}
