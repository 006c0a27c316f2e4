/* Limits, priorities, a file's times; and, for root, becoming another user. */

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/workloads/between.h"

static void limit(int resource, rlim_t soft, rlim_t hard)
{
    SHOW(setrlimit(resource, &(struct rlimit){soft, hard}));
}

static void outgrow_file(void)
{
    int file = open("large", O_RDWR | O_CREAT, 0600);

    limit(RLIMIT_CORE, 0, 0);
    limit(RLIMIT_FSIZE, 4, 4);
    signal(SIGXFSZ, SIG_IGN);
    SHOW(write(file, "too long", 8));
    SHOW(write(file, "more", 4));
    SHOW(ftruncate(file, 5));
    signal(SIGXFSZ, SIG_DFL);
    fflush(stdout);
    write(file, "more", 4);
}

static int maps(size_t size, int access)
{
    return mmap(NULL, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

static void outgrow_memory(void)
{
    limit(RLIMIT_AS, 256 << 20, 256 << 20);
    limit(RLIMIT_DATA, 64 << 20, 64 << 20);
    SHOW(maps(40 << 20, PROT_WRITE));
    SHOW(maps(40 << 20, PROT_WRITE));
    SHOW(sbrk(40 << 20));
    SHOW(maps(150 << 20, PROT_NONE));
    SHOW(maps(150 << 20, PROT_NONE));
}

static void outrun_time(void)
{
    limit(RLIMIT_CORE, 0, 0);
    limit(RLIMIT_CPU, 1, 5);
    fflush(stdout);
    for (;;)
        ;
}

static void be_nice(void)
{
    SHOW(setpriority(PRIO_PROCESS, 0, 99) ?: getpriority(PRIO_PROCESS, 0));
    SHOW(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) ?: sched_getscheduler(0));
    SHOW(sched_setparam(0, &(struct sched_param){1}));
    SHOW(sched_get_priority_min(99));
    SHOW(sched_getscheduler(-1));
}

static void times_and_names(void)
{
    struct stat status;

    SHOW(utimensat(AT_FDCWD, "given", (struct timespec[]){{1, 2}, {3, 4}}, 0));
    SHOW(utimensat(AT_FDCWD, "given", (struct timespec[]){{0, UTIME_OMIT}, {5, 6}}, 0));
    SHOW(renameat2(AT_FDCWD, "given", AT_FDCWD, "folder/inner", RENAME_EXCHANGE));
    stat("folder/inner", &status);
    printf("%ld %ld %d\n", status.st_atime, status.st_mtime, status.st_ctime > 5);
}

static int open_terminal_by_name(void)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);

    return unlockpt(master) ?: close(open(ptsname(master), O_RDWR | O_NOCTTY));
}

static void become_another(void)
{
    gid_t groups[2];

    close(open("secret", O_CREAT | O_WRONLY, 0600));
    chmod(".", 01777);
    SHOW(setgroups(2, (gid_t[]){9, 7}) || setgid(5) || seteuid(4321));
    SHOW(open("secret", O_RDONLY));
    SHOW(access("secret", R_OK));
    SHOW(seteuid(0) || setuid(4321));
    SHOW(getgroups(2, groups) == 2 && groups[0] == 7);
    SHOW(setuid(0));
    SHOW(unlink("secret"));
    SHOW(open_terminal_by_name());
    SHOW(kill(getppid(), 0));
    SHOW(fchown(open("mine", O_CREAT | O_WRONLY, 0600), 4321, 9));
    SHOW(chown("mine", 4321, 8));
    SHOW(setpriority(PRIO_PROCESS, 0, -20));
}

int main(void)
{
    SHOW(in_child(outgrow_file) & 0x7f);
    SHOW(in_child(outgrow_memory));
    SHOW(in_child(outrun_time) & 0x7f);
    SHOW(in_child(be_nice));
    times_and_names();
    SHOW(geteuid() ? setuid(0) : in_child(become_another));
}
