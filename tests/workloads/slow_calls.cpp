/* SCENE MS: calls step() in some way. What is meant to be slow sleeps for so many milliseconds. */
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <unistd.h>

#define NOINLINE extern "C" __attribute__((noipa))

typedef void action(int);

static volatile long sink;
static useconds_t delay;
static jmp_buf escape;

NOINLINE void step(action *act, int levels)
{
    act(levels);
    sink = sink + 1;
}

NOINLINE void quick(int)
{
}

NOINLINE void slow(int)
{
    usleep(delay);
}

NOINLINE void slow_at_bottom(int levels)
{
    step(levels > 2 ? slow_at_bottom : slow, levels - 1);
}

NOINLINE void descend(int levels)
{
    step(levels > 2 ? descend : quick, levels - 1);
}

NOINLINE void slow_at_top(int levels)
{
    descend(levels);
    slow(0);
}

NOINLINE void fan_out(int levels)
{
    if (!levels)
        return;
    step(fan_out, levels - 1);
    step(fan_out, levels - 1);
    step(fan_out, levels - 1);
    step(fan_out, levels - 1);
    step(fan_out, levels - 1);
}

NOINLINE void fail(int)
{
    throw 1;
}

NOINLINE void jump(int)
{
    longjmp(escape, 1);
}

NOINLINE void slow_after_catching(int)
{
    try {
        step(fail, 0);
        sink = sink + 1;
    } catch (int) {
        slow(0);
    }
}

NOINLINE void slow_after_landing(int)
{
    if (setjmp(escape))
        slow(0);
    else
        step(jump, 0);
    sink = sink + 1;
}

/* The catch block leads to the address that step() would have returned to. */
NOINLINE void catch_slowly(void)
{
    try {
        step(fail, 0);
    } catch (int) {
        slow(0);
    }
    sink = sink + 1;
}

static void *serve(void *slow_round)
{
    for (long round = 0; round < 10; round++)
        step(round == (long)slow_round ? slow : quick, 0);
    return nullptr;
}

static void serve_in_threads(void)
{
    pthread_t threads[3];

    for (long i = 0; i < 3; i++)
        pthread_create(&threads[i], nullptr, serve, (void *)(i ? 5 * i - 1 : -1));
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
}

NOINLINE void count(int)
{
    for (int i = 0; i < 100000; i++)
        sink = sink + 1;
}

static void *keep_busy(void *)
{
    for (;;)
        step(count, 0);
}

/* The other thread fills the buffer, and is in a call for as long as that takes to send. */
static void be_slow_beside_a_busy_thread(void)
{
    pthread_t thread;

    pthread_create(&thread, nullptr, keep_busy, nullptr);
    step(slow, 0);
    slow(0);
}

int main(int, char **argv)
{
    const char *scene = argv[1];

    delay = (useconds_t)strtoul(argv[2], nullptr, 10) * 1000;
    if (!strcmp(scene, "bottom"))
        step(slow_at_bottom, 40);
    if (!strcmp(scene, "top"))
        step(slow_at_top, 40);
    if (!strcmp(scene, "fan"))
        step(fan_out, 3);
    if (!strcmp(scene, "catch"))
        step(slow_after_catching, 0);
    if (!strcmp(scene, "longjmp"))
        step(slow_after_landing, 0);
    if (!strcmp(scene, "throw"))
        catch_slowly();
    if (!strcmp(scene, "threads"))
        serve_in_threads();
    if (!strcmp(scene, "busy"))
        be_slow_beside_a_busy_thread();
    step(quick, 0);
    return 0;
}
