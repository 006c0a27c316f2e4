#include "host/machine/qemu/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/signals.h"
#include "lib/string.h"

#define MOST_KEPT_OUTPUT MIB
#define MOST_EXCUSED_NS  (120 * NS_PER_SECOND)
#define QUIT_LIMIT_NS    (10 * NS_PER_SECOND)

static pid_t running;

void qemu_option(struct qemu_command *command, const char *option, const char *format, ...)
{
    va_list values;

    *array_push(&command->words) = xstrdup(option);
    if (!format)
        return;
    va_start(values, format);
    if (vasprintf(array_push(&command->words), format, values) < 0)
        fail("out of memory");
    va_end(values);
}

int qemu_share(struct qemu_command *command, int descriptor)
{
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    if (copy < 0)
        fail("cannot pass a file to QEMU: %m");
    return *array_push(&command->descriptors) = copy;
}

int qemu_socket(struct qemu_command *command, int *their_number)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ||
        fcntl(ends[0], F_SETFL, O_NONBLOCK))
        fail("cannot make a socket for QEMU: %m");
    *their_number = *array_push(&command->descriptors) = ends[1];
    return ends[0];
}

/* Returns the status that waitpid() gives. The group takes in whatever a wrapper has started. */
static int kill_and_reap(void)
{
    int status = 0;

    kill(running, SIGKILL);
    kill(-running, SIGKILL);
    while (waitpid(running, &status, 0) < 0 && errno == EINTR) {
    }
    running = 0;
    return status;
}

static void kill_at_exit(void)
{
    if (running)
        kill_and_reap();
}

static _Noreturn void become_qemu(char **words, const struct qemu_command *command, int output,
                                  pid_t parent)
{
    /* In a group of its own, it does not get the terminal's Ctrl-C: we stop the run in order. */
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILED);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    for (size_t i = 0; i < command->descriptors.count; i++)
        fcntl(command->descriptors.items[i], F_SETFD, 0);
    execv(words[0], words);
    dprintf(STDERR_FILENO, "cannot run %s: %m\n", words[0]);
    _exit(EXIT_CANNOT_RUN);
}

void qemu_command_release(struct qemu_command *command)
{
    for (size_t i = 0; i < command->descriptors.count; i++)
        close(command->descriptors.items[i]);
    for (size_t i = 0; i < command->words.count; i++)
        free(command->words.items[i]);
    free(command->descriptors.items);
    free(command->words.items);
    *command = (struct qemu_command){0};
}

void qemu_spawn(struct qemu_process *process, const char *program, struct qemu_command *command)
{
    static bool has_exit_handler;
    int their_monitor, output[2];
    pid_t parent = getpid();

    *process = (struct qemu_process){.monitor = qemu_socket(command, &their_monitor)};
    qemu_option(command, "-chardev", "socket,id=baretrace-monitor,fd=%d", their_monitor);
    qemu_option(command, "-mon", "chardev=baretrace-monitor,mode=control");

    char **words = xcalloc(command->words.count + 2, sizeof(*words));

    words[0] = (char *)program;
    memcpy(words + 1, command->words.items, command->words.count * sizeof(*words));
    if (!has_exit_handler)
        has_exit_handler = !atexit(kill_at_exit);
    if (pipe2(output, O_CLOEXEC) || (process->pid = fork()) < 0)
        fail("cannot start QEMU: %m");
    if (!process->pid)
        become_qemu(words, command, output[1], parent);

    running = process->pid;
    process->output = output[0];
    fcntl(process->output, F_SETFL, O_NONBLOCK);
    buffer_append(&process->said, "", 1);
    close(output[1]);
    free(words);
    qemu_command_release(command);
}

static void read_output(struct qemu_process *process)
{
    while (process->output >= 0) {
        char text[4096];
        ssize_t size = read(process->output, text, sizeof(text) - 1);

        if (size < 0)
            return;
        if (!size) {
            close(process->output);
            process->output = -1;
        } else if (process->said.size < MOST_KEPT_OUTPUT) {
            text[size] = '\0';
            process->said.size--;
            buffer_append(&process->said, text, strlen(text) + 1);
        }
    }
}

/* After these, QEMU stops the machine and stays running. */
static const char *find_kvm_failure(const char *said)
{
    const char *failure = strstr(said, "KVM internal error");

    return failure ? failure : strstr(said, "KVM: entry failed");
}

bool qemu_is_alive(struct qemu_process *process)
{
    read_output(process);
    return process->output >= 0 && !find_kvm_failure((const char *)process->said.data);
}

thread_list threads_beside(pid_t thread)
{
    char *path = xprintf("/proc/%d/task", thread);
    DIR *folder = opendir(path);
    thread_list threads = {0};

    free(path);
    if (!folder)
        return threads;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        if (entry->d_name[0] != '.')
            *array_push(&threads) = (pid_t)strtol(entry->d_name, NULL, 10);
    }
    closedir(folder);
    return threads;
}

/* The scheduler's second figure: ns for which the thread could have run, and had no CPU. */
static u64 time_kept_waiting(pid_t thread)
{
    char *path = xprintf("/proc/%d/schedstat", thread);
    FILE *file = fopen(path, "re");
    char line[80];
    const char *second = file && fgets(line, sizeof(line), file) ? strchr(line, ' ') : NULL;

    if (file)
        fclose(file);
    free(path);
    return second ? strtoull(second, NULL, 10) : 0;
}

bool qemu_is_overdue(const struct qemu_process *process)
{
    if (!process->deadline || monotonic_ns() < process->deadline)
        return false;

    thread_list threads = threads_beside(process->pid);
    u64 excused = 0;

    for (size_t i = 0; i < threads.count; i++) {
        u64 waited = time_kept_waiting(threads.items[i]);

        excused = MAX(excused, waited);
    }
    free(threads.items);
    return monotonic_ns() > process->deadline + MIN(excused, MOST_EXCUSED_NS);
}

bool qemu_wait(struct qemu_process *process, int descriptor, short events, u64 deadline)
{
    struct pollfd entries[] = {{process->output, POLLIN, 0}, {descriptor, events, 0}};

    if (process->output >= 0)
        poll(entries, ARRAY_SIZE(entries), SIGNAL_CHECK_MS);
    exit_if_stopped();
    return qemu_is_alive(process) && monotonic_ns() < deadline && !qemu_is_overdue(process);
}

void qemu_wait_for_end(struct qemu_process *process, u64 limit)
{
    for (u64 start = monotonic_ns(); process->output >= 0 && monotonic_ns() - start < limit;) {
        poll(&(struct pollfd){process->output, POLLIN, 0}, 1, SIGNAL_CHECK_MS);
        read_output(process);
    }
}

static void release_process(struct qemu_process *process)
{
    close(process->monitor);
    if (process->output >= 0)
        close(process->output);
    free(process->said.data);
    free(process->replies.data);
    *process = (struct qemu_process){.monitor = -1, .output = -1};
}

void qemu_quit(struct qemu_process *process)
{
    if (write_all(process->monitor, bytes_of_text("{\"execute\":\"quit\"}\n")))
        qemu_wait_for_end(process, QUIT_LIMIT_NS);
    kill_and_reap();
    fputs((const char *)process->said.data, stderr);
    release_process(process);
}

/* The line that says most about a failure: KVM's, or else the first that is no warning. */
static char *telling_line(const char *said)
{
    const char *kvm_failure = find_kvm_failure(said);

    for (const char *next = kvm_failure ? kvm_failure : said; *next;) {
        int length = (int)strcspn(next, "\n");

        if (length && !memmem(next, (size_t)length, "warning:", strlen("warning:")))
            return xprintf("%.*s", length, next);
        next += length + (next[length] == '\n');
    }
    return NULL;
}

char *qemu_kill(struct qemu_process *process)
{
    read_output(process);
    bool had_ended = process->output < 0;
    int status = kill_and_reap();
    char *fate = telling_line((const char *)process->said.data);

    release_process(process);
    if (had_ended && WIFSIGNALED(status)) {
        free(fate);
        return xprintf("it was killed by signal %d (%s)", WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
    }
    if (fate)
        return fate;
    if (!had_ended)
        return xstrdup("it does not answer");
    return WEXITSTATUS(status) ? xprintf("it exited with status %d", WEXITSTATUS(status))
                               : xstrdup("the machine reset or powered off");
}
