/*
 * With no libc, the same path on every run: indirect calls, recursion deeper than PT's return
 * stack, system calls, rep, page faults, and signals from kill, from a fault and from int3.
 */
#include <asm/signal.h>
#include <asm/unistd.h>
#include <linux/mman.h>

#define NOINLINE __attribute__((noinline))
#define PAGE     4096L

static char fresh[16 * PAGE] __attribute__((aligned(PAGE)));
static volatile char guarded[PAGE] __attribute__((aligned(PAGE)));
static volatile long sink;

static long call_kernel(long number, long first, long second, long third, long fourth)
{
    register long r10 __asm__("r10") = fourth;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
}

static void on_signal(int number)
{
    if (number == SIGSEGV)
        call_kernel(__NR_mprotect, (long)guarded, PAGE, PROT_READ | PROT_WRITE, 0);
    sink += number;
}

__attribute__((naked)) static void return_from_signal(void)
{
    __asm__("mov %0, %%eax; syscall" : : "i"(__NR_rt_sigreturn));
}

static void catch_signal(int number)
{
    struct sigaction action = {on_signal, SA_RESTORER | SA_NODEFER, return_from_signal, 0};

    call_kernel(__NR_rt_sigaction, number, (long)&action, 0, sizeof(sigset_t));
}

static NOINLINE void recurse(long depth)
{
    if (depth > 0)
        recurse(depth - 1);
    sink++;
}

static NOINLINE void fill(long seed)
{
    char *to = fresh + seed % 15 * PAGE;
    long size = PAGE / 64 + seed % 7;

    __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(seed) : "memory");
}

static NOINLINE void collatz(long number)
{
    for (number++; number > 1; sink++)
        number = number % 2 ? 3 * number + 1 : number / 2;
}

static NOINLINE void take_signals(long seed)
{
    call_kernel(__NR_kill, call_kernel(__NR_getpid, 0, 0, 0, 0), SIGUSR1, 0, 0);
    call_kernel(__NR_mprotect, (long)guarded, PAGE, PROT_NONE, 0);
    guarded[0] = (char)seed;
    __asm__ volatile("int3");
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the entry point */
__attribute__((force_align_arg_pointer)) void _start(void)
{
    static void (*const volatile steps[])(long) = {recurse, fill, collatz, recurse, take_signals};

    catch_signal(SIGUSR1);
    catch_signal(SIGSEGV);
    catch_signal(SIGTRAP);
    for (long i = 0; i < 300; i++)
        steps[i % 5](i);
    call_kernel(__NR_exit, 0, 0, 0, 0);
}
