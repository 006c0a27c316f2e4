#include "core/linux/process.h"

#include "arch/msr.h"
#include "core/base/job.h"
#include "core/base/outcome.h"
#include "core/capture/capture.h"
#include "core/link/notes.h"
#include "core/linux/exec.h"
#include "core/linux/fs/console.h"
#include "core/linux/fs/lookup.h"
#include "core/linux/fs/special.h"
#include "core/linux/layout.h"
#include "core/linux/random.h"
#include "core/linux/syscall.h"
#include "core/linux/task.h"
#include "core/memory/pages.h"
#include "core/space/user_pages.h"

#define DEFAULT_UMASK      022
#define DEFAULT_OPEN_FILES 1024

struct process process JOB_STATE;
const struct run_calls *run_calls;

static void set_default_limits(void)
{
    for (size_t i = 0; i < RLIM_NLIMITS; i++)
        process.limits[i] = (struct rlimit64){RLIM64_INFINITY, RLIM64_INFINITY};
    process.limits[RLIMIT_STACK].rlim_cur = DEFAULT_STACK_SIZE;
    process.limits[RLIMIT_CORE].rlim_cur = 0;
    process.limits[RLIMIT_NOFILE] = (struct rlimit64){DEFAULT_OPEN_FILES, MAX_DESCRIPTORS};
    process.limits[RLIMIT_NPROC] = (struct rlimit64){MAX_THREADS, MAX_THREADS};
}

/* RDTSCP and RDPID return this, and programs read it as Linux sets it. */
static void label_cpu(struct cpu *cpu)
{
    if (cpu_features.rdtscp)
        msr_write(MSR_TSC_AUX, (u64)cpu->node << 12 | cpu->index);
}

static const struct failure *set_up_files(void)
{
    process.umask = DEFAULT_UMASK;
    process.directory = node_make_directories(job.directory);
    if (!process.directory || !special_files_create() || !console_open())
        return refuse_for_memory("the program's files");
    return NULL;
}

/* In the thread itself, because loading may have to wait for the host's files. */
static void first_thread(void)
{
    cpus_call_in_turn(label_cpu);
    thread_fail(set_up_files() ?: exec_load((const char *)job.program.data));
    if (!this_thread()->failure) {
        thread_announce(this_thread(), THREAD_STARTED);
        take_pending_interrupts(); /* the one that woke this CPU would strike the program */
        run_calls->program_begins();
    }
    run_calls->enter_program();
}

const struct failure *process_start(const struct string_block *arguments,
                                    const struct string_block *environment,
                                    const struct run_calls *calls)
{
    struct thread *thread = thread_create(sizeof(struct task), first_thread);

    const struct failure *failure =
        thread ? capture_thread_begins(thread) : refuse_for_memory("the program");
    if (failure)
        return failure;
    run_calls = calls;
    process.arguments = arguments;
    process.environment = environment;
    set_default_limits();
    random_seed(job.seed);
    fpu_reset();
    fpu_save(&thread->fpu);
    for_each_program_cpu(cpu)
        cpu_set_add(&thread->affinity, cpu->index);
    sched_start(thread);
    return NULL;
}

void process_report(void)
{
    syscalls_report();
    run_report_statistic("peak_memory", user_pages_peak_bytes());
}

SYSCALL(exit_group, int status)
{
    run_end(&(struct exit_message){
        .cause = CAUSE_EXITED,
        .code = (u8)status,
        .thread = this_thread()->id,
    });
    return 0;
}

SYSCALL(getpid, void)
{
    return FIRST_PROCESS_ID;
}
SYSCALL_ALIAS(getpgrp, getpid);
SYSCALL_ALIAS(getpgid, getpid);
SYSCALL_ALIAS(getsid, getpid);

SYSCALL(getppid, void)
{
    return 1;
}

SYSCALL(wait4, void)
{
    return -ECHILD;
}
SYSCALL_ALIAS(waitid, wait4);
