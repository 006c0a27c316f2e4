/* Prints what it learns from clocks, threads, files and its input. The argument names a scene. */

#include <cpuid.h>
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#define TURNS 100000

static atomic_long spins, signals;

static long now(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* From the first RDTSC to the second: 3 instructions, and 2 a turn. */
static void ticks(void)
{
    unsigned first, second, turns = TURNS;

    __asm__ volatile("rdtsc; mov %%eax, %1; nop; 1: dec %2; jnz 1b; rdtscp"
                     : "=&a"(second), "=&r"(first), "+r"(turns)
                     :
                     : "rcx", "rdx", "cc");
    printf("%u\n", second - first);
}

static void nap(void)
{
    long before = now(CLOCK_MONOTONIC);

    sleep(24 * 3600);
    printf("%ld %ld\n", now(CLOCK_MONOTONIC) - before, now(CLOCK_PROCESS_CPUTIME_ID));
}

static void *spin(void *unused)
{
    for (;;)
        spins++;
    return unused;
}

/* Whatever lets the other thread run shows in `spins`. */
static void start_spinning(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, spin, NULL);
}

static void note_signal(int number)
{
    signals += spins * number;
}

static void print_text(const char *path)
{
    char text[4096];
    int file = open(path, O_RDONLY);

    printf("%.*s", (int)read(file, text, sizeof(text)), text);
    close(file);
}

static void machine(void)
{
    static const char *const texts[] = {"/proc/cpuinfo",     "/proc/meminfo",  "/proc/stat",
                                        "/proc/uptime",      "/proc/loadavg",  "/proc/self/stat",
                                        "/proc/self/status", "/proc/self/maps"};
    struct rusage usage;
    struct sysinfo info;
    struct utsname name;
    unsigned eax, ebx, ecx, edx;

    start_spinning();
    signal(SIGALRM, note_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 700}, {0, 700}}, NULL);
    for (long end = now(CLOCK_MONOTONIC) + 30000000; now(CLOCK_MONOTONIC) < end;)
        continue;
    for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++)
        print_text(texts[i]);
    getrusage(RUSAGE_SELF, &usage);
    sysinfo(&info);
    uname(&name);
    __cpuid(1, eax, ebx, ecx, edx);
    printf("%ld %ld %ld %lu %s\nspins %ld signals %ld rdrand %d time %ld\n", usage.ru_utime.tv_usec,
           usage.ru_nvcsw, usage.ru_minflt, info.freeram, name.nodename, spins, signals,
           !!(ecx & bit_RDRND), time(NULL));
}

static void folder(void)
{
    DIR *listing = opendir(".");

    start_spinning();
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        struct stat status;

        stat(entry->d_name, &status);
        close(open(entry->d_name, O_RDONLY));
        printf("%s %lu %lu %ld %ld %ld\n", entry->d_name, entry->d_ino, status.st_ino,
               status.st_mtime, status.st_ctime, spins);
    }
}

/* As an event loop reads: up to a short read, after each edge. */
static void input(void)
{
    static char data[100000];
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    int watcher = epoll_create1(0);
    long total = 0;

    start_spinning();
    fcntl(0, F_SETFL, O_NONBLOCK);
    epoll_ctl(watcher, EPOLL_CTL_ADD, 0, &event);
    for (long size = 1;
         size == sizeof(data) || (size && epoll_wait(watcher, &event, 1, 1000) == 1);) {
        size = read(0, data, sizeof(data));
        total += size;
        printf("%ld %ld\n", size, spins);
    }
    printf("total %ld\n", total);
}

static void output(void)
{
    static char data[1 << 20];

    start_spinning();
    for (int i = 0; i < 48; i++)
        fwrite(data, 1, sizeof(data), stdout);
    printf("%ld %ld\n", spins, now(CLOCK_MONOTONIC));
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"ticks", ticks},   {"nap", nap},     {"machine", machine},
                  {"folder", folder}, {"input", input}, {"output", output}};

    for (size_t i = 0; count == 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (!strcmp(words[1], scenes[i].name)) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
