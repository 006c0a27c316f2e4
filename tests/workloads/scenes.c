/* Plays the scene that its argument names: a way to die, or a pattern for the sampler to see. */

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/mark.h"

#define SCENE __attribute__((noinline)) void

static volatile long sink;
static int *volatile nowhere;

static double cpu_seconds(void)
{
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static SCENE work(double seconds)
{
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
        for (int i = 0; i < 100000; i++)
            sink++;
    }
}

static SCENE write_to_null(void)
{
    *nowhere = 1;
}

static SCENE overflow_stack(void)
{
    volatile char frame[1000];

    frame[0] = 1;
    if (sink >= 0)
        overflow_stack();
    sink += frame[0];
}

static SCENE exhaust_memory(void)
{
    for (volatile char *block; (block = malloc(1 << 20));) { /* NOLINT: leaking is the point */
        for (int i = 0; i < 1 << 20; i += 4096)
            block[i] = 1;
    }
}

static SCENE touch_memory(void)
{
    volatile char *block = malloc(32 << 20);

    for (int i = 0; i < 32 << 20; i += 4096)
        block[i] = 1;
    free((void *)block);
}

static SCENE call_abort(void)
{
    abort();
}

static SCENE call_ptrace(void)
{
    if (syscall(SYS_ptrace, 0, 0, 0, 0) < 0)
        perror("ptrace");
}

static SCENE compute(void)
{
    work(0.5);
    sink++;
}

static SCENE before(void)
{
    work(0.2);
    sink += 2;
}

static SCENE after(void)
{
    work(0.2);
    sink += 3;
}

static SCENE switch_capture(void)
{
    before();
    prctl(PR_TASK_PERF_EVENTS_ENABLE);
    compute();
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
    after();
}

static SCENE start_late(void)
{
    before();
    sleep(4);
    compute();
}

static SCENE read_zeros(void)
{
    static char block[1 << 20];
    int zero = open("/dev/zero", O_RDONLY);

    for (double end = cpu_seconds() + 0.5; cpu_seconds() < end;)
        sink += read(zero, block, sizeof(block));
}

static SCENE descend_and_work(int depth)
{
    if (depth)
        descend_and_work(depth - 1);
    else
        work(0.3);
    sink++;
}

static SCENE work_deep_down(void)
{
    work(0.1);
    descend_and_work(600);
}

static SCENE stay_in_kernel(void)
{
    static char block[32 << 20];

    for (;;)
        sink += getrandom(block, sizeof(block), 0);
}

static void *sleep_forever(void *unused)
{
    pause();
    return unused;
}

static SCENE spin_forever(void)
{
    pthread_t sleeper;

    pthread_create(&sleeper, NULL, sleep_forever, NULL);
    usleep(200000);
    puts("spinning");
    fflush(stdout);
    for (;;)
        sink++;
}

static void *work_briefly(void *name)
{
    pthread_setname_np(pthread_self(), name);
    work(0.3);
    return NULL;
}

static SCENE four_threads(void)
{
    char *names[] = {"first", "second", "third", "fourth"};
    pthread_t threads[4];

    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work_briefly, names[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void *keep_busy(void *unused)
{
    for (;;)
        sink++;
    return unused;
}

/* Counts up in 2,048 fresh pages, as in a hash table; then only reads 160 MiB more. */
static SCENE fill_beside_a_thread(void)
{
    volatile char *block = calloc(168, 1 << 20);
    pthread_t neighbour;

    pthread_create(&neighbour, NULL, keep_busy, NULL);
    for (int i = 0; i < 168 << 20; i += 4096) {
        if (!block[i] && i < 8 << 20)
            block[i] = 1;
    }
    free((void *)block);
}

static SCENE print_random(void)
{
    unsigned long word = 0;

    sink = getrandom(&word, sizeof(word), 0);
    printf("%lx %p %p\n", word, (void *)&word, (void *)puts);
}

static SCENE read_clock(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    mark();
    for (int i = 0; i < 1000; i++)
        clock_gettime(CLOCK_REALTIME, &now);
    mark();
    printf("%ld\n", (long)now.tv_sec);
}

int main(int argc, char **argv)
{
#define NAMED(scene) .name = #scene, .play = scene
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {NAMED(write_to_null)},  {NAMED(overflow_stack)},       {NAMED(exhaust_memory)},
        {NAMED(call_abort)},     {NAMED(call_ptrace)},          {NAMED(compute)},
        {NAMED(switch_capture)}, {NAMED(start_late)},           {NAMED(read_zeros)},
        {NAMED(spin_forever)},   {NAMED(four_threads)},         {NAMED(print_random)},
        {NAMED(read_clock)},     {NAMED(touch_memory)},         {NAMED(work_deep_down)},
        {NAMED(stay_in_kernel)}, {NAMED(fill_beside_a_thread)},
    };

    for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
