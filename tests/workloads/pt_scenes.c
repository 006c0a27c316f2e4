/* Small programs with a known path, for Intel PT. The first argument chooses one. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define ROUNDS   20000

static volatile long sink;

#define LEAF(name)                                                                                 \
    static NOINLINE void name(void)                                                                \
    {                                                                                              \
        sink += __LINE__;                                                                          \
    }

LEAF(early)
LEAF(late)
LEAF(trigger)
LEAF(left)
LEAF(right)

static NOINLINE void repeat(void (*function)(void), long rounds)
{
    while (rounds--)
        function();
    sink++;
}

static void move_to(long cpu)
{
    cpu_set_t set = {0};

    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof(set), &set);
}

/* Each changes CPUs halfway. */
static void *worker(void *second)
{
    for (long half = 0; half < 2; half++) {
        move_to((half + (long)second) % 2);
        repeat(second ? right : left, ROUNDS / 2);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t ids[2];

    for (long i = 0; i < 2; i++)
        pthread_create(&ids[i], NULL, worker, (void *)i);
    for (long i = 0; i < 2; i++)
        pthread_join(ids[i], NULL);
}

static volatile int is_over;

static void *hog_kernel(void *unused)
{
    static char bytes[1 << 20];

    move_to(1);
    for (int i = 0; i < 8; i++)
        sink += getrandom(bytes, sizeof(bytes), 0);
    is_over = 1;
    return unused;
}

/* This thread's calls wait in ring 0 for the other's long ones. */
static void contended(void)
{
    pthread_t hog;

    move_to(0);
    pthread_create(&hog, NULL, hog_kernel, NULL);
    while (!is_over)
        sink += getppid();
    pthread_join(hog, NULL);
}

static void phases(void)
{
    repeat(early, ROUNDS);
    trigger();
    repeat(late, ROUNDS);
}

static void crash(void)
{
    repeat(early, ROUNDS);
    __asm__ volatile("nop; .globl faulting_store; faulting_store: movl $1, 0");
}

static void wait_for_input(void)
{
    char byte;

    repeat(early, ROUNDS);
    puts("waiting");
    fflush(stdout);
    sink += read(STDIN_FILENO, &byte, 1);
    repeat(late, ROUNDS);
}

static void pause_capture(void)
{
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
    repeat(early, ROUNDS);
    prctl(PR_TASK_PERF_EVENTS_ENABLE);
    repeat(late, ROUNDS);
}

static void generated_code(void)
{
    unsigned char *code =
        mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    *code = 0xc3; /* ret */
    ((void (*)(void))code)();
    repeat(late, ROUNDS);
}

/* Its loop has no branch that leaves a packet. */
static NOINLINE void endless(void)
{
    for (;;)
        sink++;
}

static void patched_code(void)
{
    unsigned char *code = (unsigned char *)endless;
    void (*volatile function)(void) = endless;

    mprotect(code - (size_t)code % getpagesize(), getpagesize(),
             PROT_READ | PROT_WRITE | PROT_EXEC);
    *code = 0xc3;
    function();
    repeat(late, ROUNDS);
}

/* Arguments are pairs of a library and a function in it. Each goes before the next is loaded. */
static void libraries(char **arguments)
{
    for (; *arguments; arguments += 2) {
        void *library = dlopen(arguments[0], RTLD_NOW), *function = dlsym(library, arguments[1]);

        printf("%p\n", function);
        repeat((void (*)(void))function, 100);
        dlclose(library);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"threads", threads},      {"phases", phases},
                  {"crash", crash},          {"wait", wait_for_input},
                  {"pause", pause_capture},  {"generated", generated_code},
                  {"patched", patched_code}, {"contended", contended}};

    for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (!strcmp(argv[1], scenes[i].name))
            scenes[i].play();
    }
    if (argc > 2)
        libraries(argv + 1);
    return 0;
}
