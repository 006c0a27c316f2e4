/*
 * Plays scenes that are hard to unwind, for ever or for ROUNDS. With ONE_STACK it leaves out those
 * that need a second one.
 *     unwind_scenes [ROUNDS]
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#define NOINLINE   __attribute__((noinline))
#define STACK_SIZE (64 * 1024)

static volatile long sink;
static jmp_buf way_out;

NOINLINE void checkpoint(void)
{
    sink++;
}

static NOINLINE void format(void)
{
    char text[64];

    snprintf(text, sizeof(text), "%ld %s %.1f", sink % 100, "x", 2.5);
    sink += strtol(text, NULL, 10);
}

static int compare(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static NOINLINE void sort(void)
{
    char *words[] = {strdup("pear"), strdup("fig"), strdup("lime")};

    qsort(words, 3, sizeof(*words), compare);
    for (int i = 0; i < 3; i++)
        free(words[i]);
}

static NOINLINE void ask_time(void)
{
    struct timespec now;

    for (int i = 0; i < 4; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static NOINLINE void realign(void)
{
    _Alignas(64) volatile char aligned[64];
    volatile char *variable = __builtin_alloca((size_t)sink % 8 + 1);

    aligned[0] = variable[0] = 1;
    ask_time();
    sink += aligned[0];
}

NOINLINE void use_r12(void)
{
    for (long i = 0; i < 20; i++)
        __asm__ volatile("mov %0, %%r12" : : "r"(i) : "r12");
}

void frame_in_r12(void);
__asm__(".text; .type frame_in_r12, @function; frame_in_r12: .cfi_startproc\n"
        "push %r12; .cfi_def_cfa_offset 16; .cfi_offset r12, -16\n"
        "mov %rsp, %r12; .cfi_def_cfa_register r12\n"
        "sub $256, %rsp; and $-64, %rsp; call use_r12\n"
        "mov %r12, %rsp; .cfi_def_cfa_register rsp\n"
        "pop %r12; .cfi_def_cfa_offset 8; .cfi_restore r12\n"
        "ret; .cfi_endproc; .size frame_in_r12, . - frame_in_r12");

static void handler(int number)
{
    frame_in_r12();
    sort();
    sink += number;
}

static NOINLINE void take_signal(void)
{
    raise(SIGUSR1);
    sink++;
}

#ifndef ONE_STACK
static NOINLINE void descend(int levels)
{
    if (!levels)
        longjmp(way_out, 1);
    if (sink >= 0)
        descend(levels - 1);
    sink++;
}

static NOINLINE void jump_out(void)
{
    if (!setjmp(way_out))
        descend(3);
}

static ucontext_t player, coroutine;

static NOINLINE void in_coroutine(void)
{
    frame_in_r12();
    swapcontext(&coroutine, &player);
    realign();
    sink++;
}

static NOINLINE void run_coroutine(void)
{
    static char stack[STACK_SIZE];

    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){stack, 0, sizeof(stack)};
    coroutine.uc_link = &player;
    makecontext(&coroutine, in_coroutine, 0);
    swapcontext(&player, &coroutine);
    swapcontext(&player, &coroutine);
}

static void *in_thread(void *unused)
{
    checkpoint();
    for (int i = 0; i < 2; i++) {
        sort();
        format();
    }
    return unused;
}

static NOINLINE void run_thread(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
}
#endif

static void (*const scenes[])(void) = {
    format,   take_signal,   realign,    frame_in_r12, sort,
#ifndef ONE_STACK
    jump_out, run_coroutine, run_thread,
#endif
};

int main(int argc, char **argv)
{
    static char stack[STACK_SIZE];
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : -1;

#ifndef ONE_STACK
    sigaltstack(&(stack_t){stack, 0, sizeof(stack)}, NULL);
#endif
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    while (rounds--) {
        for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++) {
            checkpoint();
            scenes[i]();
        }
    }
    return 0;
}
