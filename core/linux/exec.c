#include "core/linux/exec.h"

#include "arch/msr.h"
#include "core/base/job.h"
#include "core/linux/exit.h"
#include "core/linux/fs/lookup.h"
#include "core/linux/fs/proc.h"
#include "core/linux/loader.h"
#include "core/linux/signal/signal.h"
#include "core/linux/signal/timers.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"
#include "core/space/user_pages.h"
#include "lib/format.h"
#include "lib/string.h"

/* As on Linux. */
#define MAX_SCRIPTS      5
#define SCRIPT_LINE_SIZE 256
#define MAX_STRING_SIZE  (128 * KIB)

/* Too large for a kernel stack. */
struct exec {
    struct load load;
    struct string_block arguments, environment;
    char path[MAX_PATH_SIZE + sizeof("/dev/fd/65535/")];
};

static struct exec *exec_create(void)
{
    struct exec *exec = heap_has_plenty() ? heap_alloc(sizeof(*exec)) : NULL;

    if (exec) {
        exec->load.path = exec->path;
        exec->load.arguments = &exec->arguments;
        exec->load.environment = &exec->environment;
    }
    return exec;
}

static void exec_free(struct exec *exec)
{
    strings_free(&exec->arguments);
    strings_free(&exec->environment);
    heap_free(exec);
}

static bool append_text(struct string_block *block, const char *text)
{
    return strings_append(block, (struct bytes){(const u8 *)text, strlen(text) + 1});
}

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t';
}

/* Splits what follows "#!" into a program and at most one argument, which may be empty. */
static bool split_script_line(char line[SCRIPT_LINE_SIZE], char **program, char **argument)
{
    char *end = line, *next = line + 2;

    while (*end && *end != '\n')
        end++;

    bool is_cut = end == line + SCRIPT_LINE_SIZE - 1;
    while (is_blank(end[-1]))
        end--;
    *end = '\0';
    while (is_blank(*next))
        next++;
    for (*program = next; *next && !is_blank(*next);)
        next++;
    if (next == *program || (is_cut && !*next))
        return false;
    while (is_blank(*next))
        *next++ = '\0';
    *argument = next;
    return true;
}

/* The script's name, which is the culprit so far, takes the place of the first argument. */
static s64 turn_to_interpreter(struct exec *exec, char line[SCRIPT_LINE_SIZE])
{
    struct string_block old = exec->arguments, *new = &exec->arguments;
    size_t first_size = strlen(old.data) + 1;
    char *program, *argument;

    if (!split_script_line(line, &program, &argument)) {
        exec->load.fault = "names no program after its #!";
        return -ENOEXEC;
    }
    *new = (struct string_block){0};

    bool fits = append_text(new, program) && (!*argument || append_text(new, argument)) &&
                append_text(new, exec->load.culprit) &&
                strings_append(
                    new, (struct bytes){(const u8 *)old.data + first_size, old.size - first_size});
    strings_free(&old);
    if (!fits)
        return -ENOMEM;
    format_text(exec->load.culprit, MAX_PATH_SIZE, "%s", program);
    return path_find_text(this_process()->directory, program, &exec->load.program);
}

static s64 follow_scripts(struct exec *exec)
{
    for (int scripts = 0;; scripts++) {
        const struct content *content = &exec->load.program->content;
        char line[SCRIPT_LINE_SIZE] = "";
        s64 error = loader_open(exec->load.program);

        if (error)
            return error;
        content_read(content, 0, line, MIN(content->size, sizeof(line) - 1));
        if (line[0] != '#' || line[1] != '!')
            return 0;
        error = scripts == MAX_SCRIPTS ? -ELOOP : turn_to_interpreter(exec, line);
        if (error)
            return error;
    }
}

static void name_thread(struct thread *thread, const char *path)
{
    const char *name = path;

    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    format_text(thread->name, THREAD_NAME_SIZE, "%s", name);
}

static void aim_thread(struct thread *thread, const struct load *load)
{
    *thread_frame(thread) = (struct trap_frame){
        .rip = load->entry,
        .cs = SELECTOR_USER_CODE,
        .rflags = FLAGS_ALWAYS_SET | FLAGS_INTERRUPTS,
        .rsp = load->stack_pointer,
        .ss = SELECTOR_USER_DATA,
    };
    thread->initial_sp = load->stack_pointer;
    msr_write(MSR_FS_BASE, 0);
    msr_write(MSR_SHADOW_GS_BASE, 0);
    fpu_reset();
}

/* The old space is withdrawn before the frame changes, so that no sample mixes the two. */
static void enter_space(struct task *task, const struct exec *exec)
{
    struct space *old = task->thread.space;
    struct process *process = task->process;
    struct bytes command = {(const u8 *)exec->arguments.data,
                            MIN(exec->arguments.size, COMMAND_LIMIT)};

    task_change_space(&empty_space);
    aim_thread(&task->thread, &exec->load);
    name_thread(&task->thread, exec->path);
    process_announce(process,
                     (struct process_message){.change = PROCESS_EXECED, .command = command});
    thread_announce_in(&task->thread, old == &empty_space ? THREAD_STARTED : THREAD_EXECED,
                       exec->load.space);
    task_change_space(exec->load.space);
    process->peak_memory = MAX(process->peak_memory, old->peak);
    task_release_space(old);
}

/* Nothing can fail from here on. */
static void commit(const struct exec *exec)
{
    struct task *task = this_task();
    struct process *process = task->process;

    task_leave_program(task);
    proc_forget(&task->proc_directory);
    task->id = process->id;
    task->signal_stack = (stack_t){0};
    descriptors_close_for_exec(&process->descriptors);
    signal_timers_delete(process, false);
    signals_reset_handlers(process);
    node_release(process->program);
    process->program = node_hold(exec->load.program);
    process->has_execed = true;
    credentials_pass_exec(&process->inherited.credentials);
    process->exit_signal = SIGCHLD;
    enter_space(task, exec);
}

static s64 run(struct exec *exec)
{
    if (!exec->arguments.size && !append_text(&exec->arguments, ""))
        return -ENOMEM;

    s64 error = follow_scripts(exec) ?: loader_load(&exec->load);
    if (error)
        return error;
    if (!task_outlive_others()) {
        task_release_space(exec->load.space);
        return -EINTR;
    }
    commit(exec);
    return 0;
}

static const struct failure *explain(const struct load *load, s64 error)
{
    if (load->fault)
        return failure_of(CAUSE_CANNOT_RUN, "%s %s", load->culprit, load->fault);
    if (error == -ENOMEM)
        return refuse("there is no memory to load %s; give the machine more --memory", load->path);
    if (error == -ELOOP)
        return failure_of(CAUSE_CANNOT_RUN, "%s leads through too many scripts or links",
                          load->path);
    if (error == -EACCES && load->program && !load->program->from_host &&
        !node_permits(load->program, MAY_EXECUTE))
        return failure_of(CAUSE_CANNOT_RUN, "%s is not executable", load->culprit);
    return failure_of(CAUSE_NOT_FOUND, "%s is not in the job; add it with --file PATH",
                      load->culprit);
}

static void set_path(struct exec *exec, const char *prefix, const char *path)
{
    format_text(exec->path, sizeof(exec->path), "%s%s", prefix, path);
    format_text(exec->load.culprit, sizeof(exec->load.culprit), "%s", exec->path);
}

const struct failure *exec_first(const char *path, const struct string_block *arguments,
                                 const struct string_block *environment)
{
    struct exec *exec = exec_create();

    if (!exec)
        return refuse_for_memory("the program");
    set_path(exec, "", path);

    bool fits = strings_append(&exec->arguments,
                               (struct bytes){(const u8 *)arguments->data, arguments->size}) &&
                strings_append(&exec->environment,
                               (struct bytes){(const u8 *)environment->data, environment->size});
    s64 error =
        fits ? path_find_text(this_process()->directory, path, &exec->load.program) : -ENOMEM;
    error = error ?: run(exec);

    const struct failure *failure = error ? explain(&exec->load, error) : NULL;
    exec_free(exec);
    return failure;
}

static s64 copy_string(struct string_block *block, u64 from, size_t room)
{
    for (size_t length = 0;;) {
        struct bytes piece = {user_pages_reach(this_space(), from + length, MAPPING_READ), 0};
        size_t most = PAGE_SIZE - (from + length) % PAGE_SIZE;

        if (!piece.data)
            return -EFAULT;
        while (piece.size < most && piece.data[piece.size])
            piece.size++;

        bool has_ended = piece.size < most;
        length += piece.size;
        if (length >= MIN(room, MAX_STRING_SIZE))
            return -E2BIG;
        if (!strings_append(block, piece) || (has_ended && !append_text(block, "")))
            return -ENOMEM;
        if (has_ended)
            return 0;
    }
}

/* Each string also takes a pointer's room on the new stack. */
static s64 copy_strings(struct string_block *block, u64 array, size_t *room)
{
    for (u64 from; array; array += sizeof(from)) {
        size_t size_before = block->size;

        if (!get_user(&from, array))
            return -EFAULT;
        if (!from)
            break;

        s64 error = copy_string(block, from, *room);
        if (error)
            return error;
        *room -= MIN(*room, block->size - size_before + sizeof(from));
    }
    return 0;
}

/* A script's interpreter has to open it again, so it needs a path that leads there. */
static __attribute__((noinline)) s64 name_program(struct exec *exec, int directory, u64 path)
{
    char given[MAX_PATH_SIZE], prefix[sizeof("/dev/fd/65535/")] = "";

    if (S_ISLNK(exec->load.program->mode))
        return -ELOOP;
    if (copy_text_from_user(given, path, sizeof(given)) < 0)
        return -EFAULT;
    if (directory != AT_FDCWD && given[0] != '/')
        format_text(prefix, sizeof(prefix), "/dev/fd/%d%s", directory, given[0] ? "/" : "");
    set_path(exec, prefix, given);
    return 0;
}

SYSCALL(execveat, int directory, u64 path, u64 arguments, u64 environment, int flags)
{
    size_t room = MAX_STRINGS_SIZE;

    if (flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
        return -EINVAL;
    if (!job.follows_processes)
        return syscall_unsupported(ENOSYS);

    struct exec *exec = exec_create();
    if (!exec)
        return -ENOMEM;

    s64 error = path_find(directory, path, flags, &exec->load.program);
    error = error ?: name_program(exec, directory, path);
    error = error ?: copy_strings(&exec->arguments, arguments, &room);
    error = error ?: copy_strings(&exec->environment, environment, &room);
    error = error ?: run(exec);
    exec_free(exec);
    return error;
}

SYSCALL(execve, u64 path, u64 arguments, u64 environment)
{
    return sys_execveat(AT_FDCWD, path, arguments, environment, 0);
}
