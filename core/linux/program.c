#include "core/linux/program.h"

#include "arch/msr.h"
#include "core/base/job.h"
#include "core/capture/capture.h"
#include "core/link/notes.h"
#include "core/linux/exec.h"
#include "core/linux/fs/console.h"
#include "core/linux/fs/host_files.h"
#include "core/linux/fs/special.h"
#include "core/linux/ipc/object.h"
#include "core/linux/limits.h"
#include "core/linux/random.h"
#include "core/linux/syscall.h"
#include "core/linux/vdso/map.h"
#include "core/linux/wait_causes.h"
#include "core/memory/pages.h"
#include "core/sched/job_clock.h"
#include "core/space/user_pages.h"

#define DEFAULT_UMASK 022

const struct run_calls *run_calls;
static const struct string_block *first_arguments, *first_environment;

/* RDTSCP and RDPID return this, and programs read it as Linux sets it. */
static void label_cpu(struct cpu *cpu)
{
    if (cpu_features.rdtscp)
        msr_write(MSR_TSC_AUX, (u64)cpu->node << 12 | cpu->index);
}

static const struct failure *set_up_files(struct process *process)
{
    process->directory = node_hold(node_make_directories(job.directory));
    if (!process->directory || !special_files_create() || !console_open() || !vdso_create())
        return refuse_for_memory("the program's files");
    return NULL;
}

/* In the thread itself, because loading may have to wait for the host's files. */
static void first_thread(void)
{
    cpus_call_in_turn(label_cpu);
    thread_fail(
        set_up_files(this_process())
            ?: exec_first((const char *)job.program.data, first_arguments, first_environment));
    if (this_thread()->space != &empty_space) {
        task_unpin_all(this_task());
        take_pending_interrupts(); /* the one that woke this CPU would strike the program */
        run_calls->program_begins();
    }
    run_calls->enter_program();
}

const struct failure *program_start(const struct string_block *arguments,
                                    const struct string_block *environment,
                                    const struct run_calls *calls)
{
    const struct failure *failure = job_clock_start();
    struct task *task = failure ? NULL : task_create(first_thread);

    if (!task)
        return failure ?: refuse_for_memory("the program");
    failure = capture_thread_begins(&task->thread);

    struct process *process = failure ? NULL : process_create(task);
    if (!process) {
        task_destroy(task);
        return failure ?: refuse_for_memory("the program");
    }
    off_cpu_explain_by(wait_cause_of_caller);
    run_calls = calls;
    first_arguments = arguments;
    first_environment = environment;

    /* As under a shell: it leads a group, though not its session. */
    process->inherited.group = process->id;
    process->inherited.session = INIT_ID;
    process->inherited.umask = DEFAULT_UMASK;
    process->inherited.credentials = credentials_of_job();
    limits_set_defaults(process);
    random_seed(job.seed);
    fpu_reset();
    fpu_save(&task->thread.fpu);
    for_each_program_cpu(cpu)
        cpu_set_add(&task->thread.affinity, cpu->index);
    sched_start(&task->thread);
    return NULL;
}

void program_report(void)
{
    syscalls_report();
    run_report_statistic("peak_memory", spaces_peak_bytes());
}

void program_wind_down(void)
{
    for_each_process(process) {
        process->is_ending = true;
        for_each_task(task, process)
            task->must_die = true;
    }
    sched_wind_down();
}

void program_release(void)
{
    console_release();
    host_files_release();
    host_files_release_old_tables();
    ipc_release();
    nodes_release();
    vdso_release();
    user_pages_release();
    job_clock_stop();
}
