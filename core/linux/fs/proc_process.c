/* The texts in /proc that are about a process or a thread. */

#include "core/base/clock.h"
#include "core/linux/clocks.h"
#include "core/linux/fs/proc.h"
#include "core/linux/fs/special.h"
#include "core/linux/fs/sys.h"
#include "core/linux/limits.h"
#include "core/linux/signal/signal.h"
#include "core/memory/pages.h"
#include "core/space/user_pages.h"

static const char *area_name(const struct space *space, const struct area *area,
                             char path[MAX_PATH_SIZE])
{
    switch (area->kind) {
    case MAPPING_FILE:
        return (const char *)node_path(node_of(area->content), path).data;
    case MAPPING_STACK:
        return area->start >= space->landmarks.stack_bottom ? "[stack]" : "";
    case MAPPING_HEAP:
        return "[heap]";
    default:
        return area->kind == MAPPING_VDSO ? "[vdso]" : "";
    }
}

static void print_maps(struct content *text, const struct proc_subject *subject)
{
    char path[MAX_PATH_SIZE];

    for_each_area(area, &subject->space->areas, 0, USER_END) {
        bool is_file = area->kind == MAPPING_FILE;

        special_print(text, "%08lx-%08lx %c%c%c%c %08lx 00:0%d %-10lu %s\n", area->start, area->end,
                      area->access & MAPPING_READ ? 'r' : '-',
                      area->access & MAPPING_WRITE ? 'w' : '-',
                      area->access & MAPPING_EXECUTE ? 'x' : '-', area->shared ? 's' : 'p',
                      area->offset, is_file, is_file ? node_number(node_of(area->content)) : 0,
                      area_name(subject->space, area, path));
    }
}

static u64 mapped_bytes(const struct space *space)
{
    u64 size = 0;

    for_each_area(area, &space->areas, 0, USER_END)
        size += area->end - area->start;
    return size;
}

static const char *name_of(const struct proc_subject *subject)
{
    return subject->task ? subject->task->thread.name : subject->process->name;
}

/* Its first letter is what `stat` has. */
static const char *state_of(const struct proc_subject *subject)
{
    if (!subject->task)
        return "Z (zombie)";
    if (subject->process->is_stopped)
        return "T (stopped)";
    return subject->task->thread.state == THREAD_BLOCKED ? "S (sleeping)" : "R (running)";
}

static void print_signal_sets(struct content *text, const struct proc_subject *subject)
{
    const struct process *process = subject->process;
    u64 ignored = 0, caught = 0;

    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        ignored |= process->actions[number].handler == HANDLER_IGNORE ? signal_bit(number) : 0;
        caught |= process->actions[number].handler > HANDLER_IGNORE ? signal_bit(number) : 0;
    }
    special_print(
        text,
        "SigPnd:\t%016lx\nShdPnd:\t%016lx\nSigBlk:\t%016lx\nSigIgn:\t%016lx\nSigCgt:\t%016lx\n",
        subject->task ? subject->task->pending.set : 0, process->pending.set,
        subject->task ? subject->task->blocked : 0, ignored, caught);
}

static void print_credentials(struct content *text, const struct credentials *credentials)
{
    struct ids user = credentials->user, group = credentials->group;
    struct capabilities has = credentials->capabilities;

    special_print(text, "Uid:\t%u\t%u\t%u\t%u\nGid:\t%u\t%u\t%u\t%u\nGroups:\t", user.real,
                  user.effective, user.saved, user.effective, group.real, group.effective,
                  group.saved, group.effective);
    for (size_t i = 0; i < credentials->group_count; i++)
        special_print(text, "%u ", credentials->groups[i]);
    special_print(text, "\nCapInh:\t%016lx\nCapPrm:\t%016lx\nCapEff:\t%016lx\n", has.inheritable,
                  has.permitted, has.effective);
}

static void print_status(struct content *text, const struct proc_subject *subject)
{
    const struct process *process = subject->process;
    u32 umask = process->inherited.umask;

    special_print(text, "Name:\t%s\nUmask:\t0%u%u%u\n", name_of(subject), umask >> 6,
                  umask >> 3 & 7, umask & 7);
    special_print(text, "State:\t%s\nTgid:\t%u\nPid:\t%u\nPPid:\t%u\nTracerPid:\t0\n",
                  state_of(subject), process->id, subject->id, process_parent_id(process));
    print_credentials(text, &process->inherited.credentials);
    special_print(text, "VmSize:\t%8lu kB\nVmHWM:\t%8lu kB\nVmRSS:\t%8lu kB\nThreads:\t%zu\n",
                  mapped_bytes(subject->space) / KIB, subject->space->peak / KIB,
                  subject->space->resident / KIB, MAX(process->task_count, 1));
    print_signal_sets(text, subject);
    if (subject->task) {
        special_print(text, "Cpus_allowed_list:\t");
        sys_print_cpu_list(text, &subject->task->thread.affinity);
    }
    special_print(text, "Mems_allowed:\t%08x,%08x\n", (u32)(policy_all_nodes() >> 32),
                  (u32)policy_all_nodes());
}

static void print_statm(struct content *text, const struct proc_subject *subject)
{
    special_print(text, "%lu %lu 0 0 0 0 0\n", mapped_bytes(subject->space) / PAGE_SIZE,
                  subject->space->resident / PAGE_SIZE);
}

/* The format has no way to leave a field out, so those that we do not keep are 0. */
static void print_stat(struct content *text, const struct proc_subject *subject)
{
    const struct process *process = subject->process;
    const struct task *task = subject->task;
    const struct space_landmarks *landmarks = &subject->space->landmarks;
    struct usage own = usage_of(process), children = process->children_usage;
    int nice = task ? task->thread.nice : 0;

    if (task && subject->is_of_thread) {
        own = task->thread.usage;
        own.time = sched_thread_time(&task->thread);
    }
    special_print(text, "%u (%s) %c %u %u %u 0 -1 0 %lu %lu 0 0 %lu 0 %lu 0 ", subject->id,
                  name_of(subject), state_of(subject)[0], process_parent_id(process),
                  process->inherited.group, process->inherited.session, own.faults, children.faults,
                  clock_ticks_of(own.time), clock_ticks_of(children.time));
    special_print(text, "%d %d %zu 0 %lu %lu %lu %lu 0 0 0 0 0 0 0 0 0 0 0 0 ", PRIO_MAX + nice,
                  nice, MAX(process->task_count, 1), clock_ticks_of(process->start_time),
                  mapped_bytes(subject->space), subject->space->resident / PAGE_SIZE,
                  (u64)process->inherited.limits[RLIMIT_RSS].rlim_cur);
    special_print(text, "%d %u 0 %d 0 0 0 0 0 %lu %lu %lu %lu %lu 0\n", process->exit_signal,
                  task && task->thread.cpu ? task->thread.cpu->index : 0,
                  task ? task->scheduling_policy : 0, landmarks->heap_start, landmarks->arguments,
                  landmarks->environment, landmarks->environment, landmarks->environment_end);
}

static void print_comm(struct content *text, const struct proc_subject *subject)
{
    special_print(text, "%s\n", name_of(subject));
}

/* As it is now: servers write their title over their arguments. */
static void print_memory(struct content *text, struct space *space, u64 start, u64 end)
{
    for (u64 at = start; at < end; at = align_down(at, PAGE_SIZE) + PAGE_SIZE) {
        const u8 *data = user_pages_reach(space, at, MAPPING_READ);

        if (!data)
            return;
        content_write(text, text->size,
                      (struct bytes){data, MIN(end - at, PAGE_SIZE - at % PAGE_SIZE)});
    }
}

static void print_cmdline(struct content *text, const struct proc_subject *subject)
{
    const struct space_landmarks *landmarks = &subject->space->landmarks;

    print_memory(text, subject->space, landmarks->arguments, landmarks->environment);
}

static void print_environ(struct content *text, const struct proc_subject *subject)
{
    const struct space_landmarks *landmarks = &subject->space->landmarks;

    print_memory(text, subject->space, landmarks->environment, landmarks->environment_end);
}

static void print_mounts(struct content *text)
{
    special_print(text, "tmpfs / tmpfs rw,nosuid,noatime 0 0\n");
}

static void print_cgroup(struct content *text)
{
    special_print(text, "0::/\n");
}

const struct proc_text proc_process_texts[] = {
    {"cgroup", .of_machine = print_cgroup}, {"cmdline", .of_process = print_cmdline},
    {"comm", .of_process = print_comm},     {"environ", .of_process = print_environ},
    {"maps", .of_process = print_maps},     {"mounts", .of_machine = print_mounts},
    {"stat", .of_process = print_stat},     {"statm", .of_process = print_statm},
    {"status", .of_process = print_status}, {0},
};
