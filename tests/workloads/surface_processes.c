/* Processes: their birth, programs, death and what they share. Its output is the same on Linux. */
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/observe.h"

#define PAGE     4096L
#define HUGE     (2L << 20)
#define BY_PIDFD 3
#define SELF     "/proc/self/exe"

/* Runs the statements in a child, and gives its id. */
#define CHILD(...)                                                                                 \
    ({                                                                                             \
        pid_t made = fork();                                                                       \
        if (!made) {                                                                               \
            __VA_ARGS__;                                                                           \
            _exit(0);                                                                              \
        }                                                                                          \
        made;                                                                                      \
    })

static int status_of(pid_t child, int options)
{
    int status = -2;

    return waitpid(child, &status, options) == child ? status & ~0x80 : -1; /* less the core flag */
}

static char *map(long size, int kind)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS, -1, 0);
}

static void memory(void)
{
    char *own = map(PAGE, MAP_PRIVATE), *shared = map(2 * PAGE, MAP_SHARED);
    char *wiped = map(PAGE, MAP_PRIVATE), *omitted = map(PAGE, MAP_PRIVATE);
    char *huge = (char *)(((long)map(2 * HUGE, MAP_PRIVATE) + HUGE - 1) & -HUGE);

    madvise(huge, HUGE, MADV_HUGEPAGE);
    *own = *shared = *wiped = *omitted = huge[0] = huge[PAGE] = 1;
    SHOW(madvise(wiped, PAGE, MADV_WIPEONFORK));
    SHOW(madvise(shared, PAGE, MADV_WIPEONFORK));
    SHOW(madvise(omitted, PAGE, MADV_DONTFORK));
    SHOW(
        status_of(CHILD(SHOW(*own), SHOW(*wiped), *own = *shared = shared[PAGE] = huge[0] = 2), 0));
    SHOW(*own * 1000 + *shared * 100 + shared[PAGE] * 10 + *wiped);
    SHOW(status_of(CHILD(*omitted = 2), 0));

    /* The child leaves the parent alone with the first part of a huge page, but not with the rest.
     */
    pid_t child = CHILD(munmap(huge, PAGE), raise(SIGSTOP), _exit(huge[PAGE]));
    status_of(child, WUNTRACED);
    huge[PAGE] = 3;
    kill(child, SIGCONT);
    SHOW(status_of(child, 0) + huge[0]);
}

static void waiting(void)
{
    siginfo_t info = {0};
    struct rusage usage;
    pid_t child = CHILD(for (;;) pause());

    SHOW(waitpid(child, NULL, WNOHANG));
    SHOW(kill(child, SIGSTOP) ?: status_of(child, WUNTRACED));
    SHOW(kill(child, SIGCONT) ?: status_of(child, WCONTINUED));
    SHOW(kill(child, SIGSTOP) ?: status_of(child, WUNTRACED));
    SHOW(kill(child, SIGKILL) ?: waitid(P_PID, child, &info, WEXITED | WNOWAIT));
    SHOW(info.si_pid == child && info.si_code == CLD_KILLED && info.si_status == SIGKILL);
    SHOW(kill(child, 0));
    SHOW(status_of(child, 0));
    SHOW(kill(child, 0));
    SHOW(wait(NULL));
    SHOW(waitpid(-1, NULL, 0x100));
    SHOW(wait4(CHILD(memset(map(8 << 20, MAP_PRIVATE), 1, 8 << 20)), NULL, 0, &usage) > 0);
    SHOW(usage.ru_maxrss >= 8 << 10 && usage.ru_minflt > 0);
    SHOW(getrusage(RUSAGE_CHILDREN, &usage) ?: (usage.ru_maxrss >= 8 << 10));

    signal(SIGCHLD, SIG_IGN);
    SHOW(waitpid(CHILD(usleep(1000)), NULL, 0));
    signal(SIGCHLD, SIG_DFL);
}

static void descriptors_for_processes(void)
{
    struct signalfd_siginfo record;
    struct epoll_event event = {EPOLLIN};
    siginfo_t info = {0};
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_BLOCK, &set, NULL);

    pid_t child = CHILD(for (;;) pause());
    int signals = signalfd(-1, &set, SFD_NONBLOCK),
        process = (int)syscall(SYS_pidfd_open, child, 0);
    int epoll = epoll_create1(0);

    SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, signals, &event));
    SHOW(read(signals, &record, sizeof(record)));
    SHOW(poll(&(struct pollfd){process, POLLIN}, 1, 0));
    SHOW(syscall(SYS_pidfd_send_signal, process, SIGTERM, NULL, 0));
    SHOW(epoll_wait(epoll, &event, 1, -1));
    SHOW(poll(&(struct pollfd){process, POLLIN}, 1, -1));
    SHOW(read(signals, &record, sizeof(record)));
    SHOW(record.ssi_pid == (unsigned)child && record.ssi_code == CLD_KILLED &&
         record.ssi_status == SIGTERM);
    SHOW(waitid(BY_PIDFD, process, &info, WEXITED) ?: info.si_status);
    SHOW(syscall(SYS_pidfd_send_signal, process, SIGTERM, NULL, 0));
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static void groups(void)
{
    pid_t leader = CHILD(for (;;) pause()), member = CHILD(for (;;) pause());

    SHOW(setpgid(member, leader));
    SHOW(setpgid(leader, 0) ?: setpgid(member, leader) ?: (getpgid(member) == leader));
    SHOW(kill(-leader, SIGUSR1));
    SHOW(status_of(leader, 0) + status_of(member, 0));
    SHOW(kill(-leader, 0));
    status_of(CHILD(SHOW(setsid() == getpid()), SHOW(getsid(0) == getpgrp()), SHOW(setsid()),
                    SHOW(setpgid(0, 0)), SHOW(raise(SIGTSTP))),
              0);

    /* An orphan goes to the nearest subreaper, with the signal that it asked for. */
    int ready[2];
    char byte;
    SHOW(pipe(ready) + prctl(PR_SET_CHILD_SUBREAPER, 1));
    status_of(CHILD(CHILD(prctl(PR_SET_PDEATHSIG, SIGUSR2), write(ready[1], "", 1), pause()),
                    read(ready[0], &byte, 1)),
              0);

    int status;
    SHOW(wait(&status) > 0 ? status : -1);
}

static void write_file(const char *name, const char *text, int mode)
{
    int file = open(name, O_WRONLY | O_CREAT | O_TRUNC, mode);

    write(file, text, strlen(text));
    close(file);
}

static void ignore(int number)
{
}

static void *exec_in_thread(void *unused)
{
    char id[16];

    sprintf(id, "%d", getpid());
    execl(SELF, "again", "thread", id, NULL);
    return unused;
}

static int after_exec(char **words)
{
    struct sigaction action;
    char name[16];

    if (!strcmp(words[1], "thread"))
        return atoi(words[2]) == getpid() && syscall(SYS_gettid) == getpid() ? 9 : 1;
    prctl(PR_GET_NAME, name);
    printf("%s, with %s:", name, getenv("WORD") ?: "nothing");
    while (*++words)
        printf(" <%s>", *words);
    puts("");
    SHOW(fcntl(40, F_GETFD) * 10 + fcntl(41, F_GETFD));
    SHOW(sigaction(SIGUSR1, NULL, &action) ?: (action.sa_handler == SIG_DFL));
    SHOW(sigaction(SIGUSR2, NULL, &action) ?: (action.sa_handler == SIG_IGN));
    return 5;
}

static void programs(void)
{
    char *none[] = {NULL}, *word[] = {"WORD=given", NULL}, *words[] = {"first", "second", NULL};
    char self[256] = "", line[300], *large = memset(map(200 << 10, MAP_PRIVATE), 'x', 199 << 10);
    pthread_t thread;
    pid_t child;

    (void)readlink(SELF, self, sizeof(self) - 1);
    symlink(self, "me");
    write_file("script", "#! ./me  one  argument \nignored\n", 0755);
    write_file("outer", "#!./script\n", 0755);
    write_file("endless", "#!./endless\n", 0755);
    write_file("text", "no program\n", 0755);
    write_file("orphan", "#!/nowhere\n", 0755);
    fcntl(1, F_DUPFD, 40);
    fcntl(1, F_DUPFD_CLOEXEC, 41);
    signal(SIGUSR1, ignore);
    signal(SIGUSR2, SIG_IGN);

    SHOW(execve("missing", words, none));
    SHOW(execve("given", words, none));
    SHOW(execve("folder", words, none));
    SHOW(execve("text", words, none));
    SHOW(execve("orphan", words, none));
    SHOW(execve("endless", words, none));
    SHOW(execve("me", (char *[]){large, NULL}, none));
    SHOW(execve("me", (char *[]){"me", (char *)1, NULL}, none));
    SHOW(status_of(CHILD(execve("me", words, word)), 0));
    SHOW(status_of(CHILD(execve("./outer", words, none)), 0));
    SHOW(status_of(CHILD(pthread_create(&thread, NULL, exec_in_thread, NULL), pause()), 0));
    SHOW(posix_spawn(&child, "missing", NULL, NULL, words, none));
    SHOW(posix_spawn(&child, "me", NULL, NULL, words, word) ?: status_of(child, 0));

    child = CHILD(for (;;) pause());
    sprintf(line, "/proc/%d/exe", child);
    memset(large, 0, sizeof(self));
    SHOW(readlink(line, large, sizeof(self)) > 0 && !strcmp(large, self));
    SHOW(kill(child, SIGKILL) ?: status_of(child, 0));
    SHOW(readlink(line, large, sizeof(self)));
}

static void shared_memory_with_vfork(void)
{
    static volatile int seen;
    pid_t child = vfork(); /* NOLINT: it is what is being tested */

    if (!child) {
        seen = 1; /* NOLINT */
        _exit(0);
    }
    SHOW(seen);
    status_of(child, 0);
}

static void add_under(pthread_mutex_t *mutex, volatile long *sum)
{
    for (int i = 0; i < 300; i++) {
        pthread_mutex_lock(mutex);

        long seen = *sum;
        sched_yield();
        *sum = seen + 1;
        pthread_mutex_unlock(mutex);
    }
}

static void shared_mutex(int protocol)
{
    pthread_mutex_t *mutex = (pthread_mutex_t *)map(PAGE, MAP_SHARED);
    long *sum = (long *)(mutex + 1);
    pthread_mutexattr_t kind;

    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setprotocol(&kind, protocol);
    SHOW(pthread_mutex_init(mutex, &kind));

    pid_t first = CHILD(add_under(mutex, sum)), second = CHILD(add_under(mutex, sum));
    add_under(mutex, sum);
    SHOW(status_of(first, 0) + status_of(second, 0));
    SHOW(*sum);
    status_of(CHILD(pthread_mutex_lock(mutex)), 0);
    SHOW(pthread_mutex_lock(mutex) == EOWNERDEAD);
}

static void private_futexes_are_apart(void)
{
    static int word, other = 5;
    pid_t child = CHILD(syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL));

    usleep(50000);
    SHOW(syscall(SYS_futex, &word, FUTEX_WAKE, 1));
    SHOW(kill(child, SIGKILL) ?: status_of(child, 0));
    SHOW(syscall(SYS_futex, &word, FUTEX_WAKE_OP, 1, 1, &other,
                 FUTEX_OP(FUTEX_OP_ADD, -2, FUTEX_OP_CMP_EQ, 5)));
    SHOW(other);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    if (argc > 1)
        return after_exec(argv);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    memory();
    waiting();
    descriptors_for_processes();
    groups();
    programs();
    shared_memory_with_vfork();
    shared_mutex(PTHREAD_PRIO_NONE);
    shared_mutex(PTHREAD_PRIO_INHERIT);
    private_futexes_are_apart();
    return 0;
}
