/* What happens between two steps of one syscall, or over very many. Usage: races SCENE */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define MOST_POKES 300
#define WAIT_MS    150

static volatile int pokes, has_woken;

static void ignore(int number)
{
}

/* The waiting thread is picked for each signal, and then this one takes it. */
static void *poke(void *unused)
{
    sigset_t set, old;

    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    for (pokes = 0; pokes < MOST_POKES && !has_woken; pokes++) {
        usleep(10000);
        pthread_sigmask(SIG_BLOCK, &set, &old);
        kill(getpid(), SIGUSR1);
        pthread_sigmask(SIG_SETMASK, &old, NULL);
    }
    return unused;
}

static void wait_by(const char *call)
{
    struct timespec time = {0, WAIT_MS * 1000000L};
    struct epoll_event event;
    sigset_t none;

    sigemptyset(&none);
    if (!strcmp(call, "nanosleep"))
        nanosleep(&time, NULL);
    else if (!strcmp(call, "poll"))
        poll(NULL, 0, WAIT_MS);
    else if (!strcmp(call, "pselect"))
        pselect(0, NULL, NULL, NULL, &time, &none);
    else if (!strcmp(call, "epoll_wait"))
        epoll_wait(epoll_create1(0), &event, 1, WAIT_MS);
    else if (!strcmp(call, "sigtimedwait"))
        sigtimedwait(&none, NULL, &time);
    else
        syscall(SYS_futex, &(int){0}, FUTEX_WAIT, 0, &time);
}

static void restart_waits(void)
{
    const char *calls[] = {"nanosleep", "poll", "pselect", "epoll_wait", "sigtimedwait", "futex"};
    pthread_t poker;

    signal(SIGUSR1, ignore);
    for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++) {
        has_woken = 0;
        pthread_create(&poker, NULL, poke, NULL);
        wait_by(calls[i]);
        has_woken = 1;
        pthread_join(poker, NULL);
        printf("%s %s\n", calls[i], pokes < MOST_POKES ? "ends" : "starts over");
    }
}

static void *remove_soon(void *is_renamed_over)
{
    usleep(20000);
    if (is_renamed_over)
        rename("other", "large");
    else
        unlink("large");
    return NULL;
}

/* `large` holds only the letter x. */
static void open_while(void *is_renamed_over)
{
    static char block[1 << 16];
    struct stat status;
    pthread_t remover;
    long right = 0;

    close(creat("other", 0600));
    stat("large", &status);
    pthread_create(&remover, NULL, remove_soon, is_renamed_over);

    int file = open("large", O_RDONLY), error = errno;
    pthread_join(remover, NULL);
    fstat(file, &status);
    for (long size = 1; size > 0;) {
        size = read(file, block, sizeof(block));
        for (long i = 0; i < size; i++)
            right += block[i] == 'x';
    }
    puts((file < 0 ? error == ENOENT : right == status.st_size) ? "whole or gone" : "wrong");
}

static void unlink_while_opening(void)
{
    open_while(NULL);
}

static void rename_while_opening(void)
{
    open_while("");
}

static void make_and_remove(long count)
{
    for (char name[32]; count--;) {
        int ends[2];

        sprintf(name, "scratch/%ld", count);
        close(creat(name, 0600));
        close(creat("journal", 0600));
        if (unlink(name) || unlink("journal") || symlink("target", name) || unlink(name) ||
            mkdir(name, 0700) || rmdir(name) || pipe(ends))
            exit(1);
        close(ends[0]);
        close(ends[1]);
        close(memfd_create("", 0));
        close(open(".", O_TMPFILE | O_RDWR, 0600));
    }
}

static void churn_files(void)
{
    struct sysinfo before, after;

    mkdir("scratch", 0700);
    make_and_remove(100);
    sysinfo(&before);
    make_and_remove(10000);
    sysinfo(&after);
    printf("%ld\n", (long)(before.freeram - after.freeram));
}

static void grow_down(void)
{
    char *top = mmap((void *)0x200000000000, 4096, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN, -1, 0);

    ((volatile char *)top)[-8] = 1;
    printf("%d %zd\n", top[-8], getrandom(top - 5 * 4096L, 16, 0));
}

static void *fill_at_random(void *unused)
{
    size_t size = 2UL << 30;
    char *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    while (getrandom(block, size, 0) > 0)
        continue;
    return unused;
}

/* Each piece of input makes the service loop want the kernel lock. */
static void read_beside_getrandom(void)
{
    static char block[1 << 16];
    pthread_t filler;

    pthread_create(&filler, NULL, fill_at_random, NULL);
    while (read(0, block, sizeof(block)) > 0)
        continue;
    pause();
}

static void discard_malloc(void)
{
    void *(*volatile allocate)(size_t size) = malloc;

    madvise((void *)((long)allocate & -4096L), 4096, MADV_DONTNEED);
    for (int i = 0; i < 500; i++)
        allocate(100);
}

int main(int argc, char **argv)
{
#define NAMED(scene) .name = #scene, .play = scene
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {NAMED(restart_waits)},
        {NAMED(unlink_while_opening)},
        {NAMED(rename_while_opening)},
        {NAMED(churn_files)},
        {NAMED(grow_down)},
        {NAMED(read_beside_getrandom)},
        {NAMED(discard_malloc)},
    };

    for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (!strcmp(argv[1], scenes[i].name)) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
