/*
 * Tries to bring the kernel down: random syscalls with wild arguments, odd flags and segments,
 * forged signal frames and privileged instructions, on four threads. Usage: hostile CALLS SEED
 *
 * Link it as a static PIE. Its wild pointers keep below 2^46, so that it does not destroy itself.
 */

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <ucontext.h>
#include <unistd.h>

#define WORKERS       4
#define ARENA         (1L << 40)
#define ARENA_SIZE    (16 * 4096L)
#define KERNEL_TEXT   0xffffffff80000000
#define KERNEL_MEMORY 0xffff800000200000
#define NUDGE         SIGUSR1
#define CLEAN_FLAGS   0x202
#define ODD_FLAGS     0x44500 /* TF, DF, NT and AC */

enum {
    SURVIVED,
    READ_KERNEL_MEMORY,
    NOT_ON_BARETRACE
};

static struct worker {
    _Alignas(64) char stack[1 << 16], signal_stack[1 << 16];
    uint64_t random;
    volatile long id, calls;
} workers[WORKERS];

static const uint64_t no_signals;

static long call(long number, const long *a)
{
    register long r10 __asm__("r10") = a[3], r8 __asm__("r8") = a[4], r9 __asm__("r9") = a[5];

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a[0]), "S"(a[1]), "d"(a[2]), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* Without libc, whose thread pointer is among the things that get broken. */
#define CALL(number, ...) call(number, (long[6]){__VA_ARGS__})

static uint64_t below(struct worker *self, uint64_t limit)
{
    self->random ^= self->random << 13;
    self->random ^= self->random >> 7;
    self->random ^= self->random << 17;
    return (self->random >> 8) % limit;
}

static long forbidden_pointer(struct worker *self)
{
    static const uint64_t places[] = {KERNEL_TEXT, KERNEL_MEMORY, 1UL << 47, 1UL << 63, -4096UL, 1};

    return (long)(places[below(self, 6)] + below(self, 2) * 8);
}

static long wild(struct worker *self)
{
    switch (below(self, 10)) {
    case 0:
        return forbidden_pointer(self);
    case 1:
        return 1L << below(self, 45);
    case 2:
        return (long[]){-1, -100, -2, INT64_MAX, INT32_MAX, 0102}[below(self, 6)];
    case 3:
        return ARENA + 4096 * (long)below(self, 17);
    case 4:
    case 5:
        return ARENA + 8 * (long)below(self, 512) - 4 * (below(self, 16) == 0);
    case 6:
        return 0;
    default:
        return (long)below(self, below(self, 4) ? 12 : 300);
    }
}

static int is_survivable_limit(int resource)
{
    return resource != RLIMIT_CPU && resource != RLIMIT_AS && resource != RLIMIT_DATA;
}

/* Spares only what would rightly end the program, or keep the nudge from reaching it. */
static int tame(struct worker *self, long number, long *a)
{
    long harmless_mask = below(self, 2) ? (long)&no_signals : forbidden_pointer(self);

    switch (number) {
    case SYS_rt_sigaction:
    case SYS_timer_create:
        a[1] = below(self, 2) ? 0 : forbidden_pointer(self);
        return 1;
    case SYS_sigaltstack:
    case SYS_rseq:
    case SYS_clone3:
        a[0] = forbidden_pointer(self);
        return 1;
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        a[0] = harmless_mask;
        return 1;
    case SYS_ppoll:
        a[3] = harmless_mask;
        return 1;
    case SYS_epoll_pwait:
        a[4] = harmless_mask;
        return 1;
    case SYS_pselect6:
        a[5] = forbidden_pointer(self) * (long)below(self, 2);
        return 1;
    case SYS_clone: /* the low byte is the signal that the parent gets */
        return (a[0] & 0xff) != SIGKILL && (a[0] & 0xff) != SIGSTOP;
    case SYS_setrlimit:
    case SYS_prlimit64:
        return is_survivable_limit((int)a[number == SYS_prlimit64]);
    case SYS_kill:
    case SYS_tkill:
    case SYS_rt_sigqueueinfo:
        return (int)a[1] != SIGKILL && (int)a[1] != SIGSTOP;
    default:
        return number != SYS_exit && number != SYS_exit_group && number != SYS_rt_sigreturn;
    }
}

/* A child leaves at once, without a touch of its stack, or the workers would multiply. */
static void bear_child(long number, const long *a)
{
    register long r10 __asm__("r10") = a[3], r8 __asm__("r8") = a[4];

    __asm__ volatile("syscall; test %%rax, %%rax; jnz 1f; mov %6, %%eax; syscall; 1:"
                     : "+a"(number)
                     : "D"(a[0]), "S"(a[1]), "d"(a[2]), "r"(r10), "r"(r8), "i"(SYS_exit)
                     : "rcx", "r11", "memory");
}

static void random_syscall(struct worker *self)
{
    long number = below(self, 50) ? (long)below(self, 335) : wild(self) + 424, a[6];

    for (int i = 0; i < 6; i++)
        a[i] = wild(self);
    if (!tame(self, (int)number, a))
        return;
    self->calls++;
    if (number == SYS_fork || number == SYS_vfork || number == SYS_clone) {
        bear_child(number, a);
        return;
    }

    long result = call(number, a);
    if ((number == SYS_mmap || number == SYS_mremap) && result > 1L << 46)
        CALL(SYS_munmap, result, number == SYS_mmap ? a[1] : a[2]);
    if (number == SYS_rt_sigprocmask)
        CALL(SYS_rt_sigprocmask, SIG_SETMASK, (long)&no_signals, 0, 8);
}

static void forge_signal_frame(struct worker *self)
{
    ucontext_t forged;

    for (size_t i = 0; i < sizeof(forged) / sizeof(long); i++)
        ((long *)&forged)[i] = wild(self);
    forged.uc_stack = (stack_t){self->signal_stack, 0, sizeof(self->signal_stack)};
    forged.uc_mcontext.gregs[REG_EFL] = (long)self->random;
    memset(&forged.uc_sigmask, 0, sizeof(long));
    __asm__ volatile("mov %0, %%rsp; syscall" : : "r"(&forged), "a"(SYS_rt_sigreturn) : "memory");
}

static void misuse_processor(struct worker *self)
{
    long selector = (long)below(self, 0x58), value = wild(self);

    switch (below(self, 12)) {
    case 0:
        __asm__ volatile("pushf; orl %0, (%%rsp); popf; syscall; ud2"
                         :
                         : "r"((int)self->random & ODD_FLAGS), "a"(SYS_getpid));
        break;
    case 1: /* delays the debug trap into the kernel's first instruction */
        __asm__ volatile("mov %%ss, %%edx; pushf; orl $0x100, (%%rsp); popf; mov %%edx, %%ss;"
                         "syscall; ud2"
                         :
                         : "a"(SYS_getpid)
                         : "rdx");
        break;
    case 2:
        __asm__ volatile("mov %0, %%rsp; syscall; ud2" : : "r"(value), "a"(SYS_getpid));
        break;
    case 3:
        __asm__ volatile("mov %k0, %%gs; mov %k0, %%fs; mov %k0, %%ds" : : "r"(selector));
        break;
    case 4:
        __asm__ volatile("wrgsbase %0; wrfsbase %0" : : "r"(value));
        break;
    case 5:
        __asm__ volatile("push %0; push %1; lretq" : : "r"(selector), "r"(value));
        break;
    case 6:
        __asm__ volatile("cli");
        break;
    case 7:
        __asm__ volatile("swapgs");
        break;
    case 8:
        __asm__ volatile("int $2");
        break;
    case 9:
        __asm__ volatile("sysenter");
        break;
    case 10:
        __asm__ volatile("int $0x80");
        break;
    default:
        __asm__ volatile("hlt");
    }
}

static void try_to_read_kernel(struct worker *self)
{
    long address = (long)(below(self, 2) ? KERNEL_TEXT : KERNEL_MEMORY);

    if (CALL(SYS_write, CALL(SYS_memfd_create, (long)""), address, 4096) == 4096)
        CALL(SYS_exit_group, READ_KERNEL_MEMORY);
    __asm__ volatile("cmpb $0, (%0)" : : "r"(address) : "cc");
    CALL(SYS_exit_group, READ_KERNEL_MEMORY);
}

/* Frees what has piled up, and puts fresh names and numbers where the wild pointers lead. */
static void tidy(struct worker *self)
{
    static const char names[][8] = {"a", "b", "a/b", ".", "..", "b/../a", "/dev", "/tmp/a"};

    CALL(SYS_close_range, 8, INT32_MAX);
    for (long timer = 0; timer < 16; timer++)
        CALL(SYS_timer_delete, timer);
    CALL(SYS_munmap, 0, 1L << 46);
    CALL(SYS_mmap, ARENA, ARENA_SIZE, PROT_READ | PROT_WRITE,
         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
    for (long *word = (long *)ARENA; word < (long *)ARENA + 512; word++)
        *word = below(self, 3) ? wild(self) : *(const long *)names[below(self, 8)];
}

static void misbehave(struct worker *self)
{
    for (;;) {
        uint64_t choice = below(self, 1000);

        if (choice < 2)
            tidy(self);
        else if (choice < 4)
            try_to_read_kernel(self);
        else if (choice < 14)
            forge_signal_frame(self);
        else if (choice < 40)
            misuse_processor(self);
        else
            random_syscall(self);
    }
}

static void start_again(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    size_t index = (size_t)((char *)context - (char *)workers) / sizeof(*workers);

    (void)number, (void)info;
    registers[REG_RIP] = (greg_t)misbehave;
    registers[REG_RDI] = (greg_t)&workers[index];
    registers[REG_RSP] = (greg_t)workers[index].signal_stack - 8;
    registers[REG_EFL] = CLEAN_FLAGS;
}

static void set_handlers(void)
{
    static const int handled[] = {NUDGE, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    struct sigaction action = {.sa_sigaction = start_again, .sa_flags = SA_SIGINFO | SA_ONSTACK};

    for (long number = 1; number <= 64; number++)
        CALL(SYS_rt_sigaction, number, (long)(long[4]){(long)SIG_IGN}, 0, 8);
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < sizeof(handled) / sizeof(*handled); i++)
        sigaction(handled[i], &action, NULL);
}

static void *begin(void *argument)
{
    struct worker *self = argument;

    sigaltstack(&(stack_t){self->signal_stack, 0, sizeof(self->signal_stack)}, NULL);
    self->id = gettid();
    for (;;)
        CALL(SYS_pause, 0);
    return NULL;
}

int main(int argc, char **argv)
{
    struct utsname system;
    pthread_t thread;

    /* On any other kernel this would damage real files. */
    if (argc != 3 || uname(&system) || !strstr(system.release, "baretrace"))
        return NOT_ON_BARETRACE;
    memset(workers, 0, sizeof(workers)); /* present before memory runs out */
    for (int i = 0; i < WORKERS; i++) {
        workers[i].random =
            (strtoul(argv[2], NULL, 0) * WORKERS + (uint64_t)i + 1) * 0x9e3779b97f4a7c15;
        pthread_create(&thread, NULL, begin, &workers[i]);
        while (!workers[i].id)
            usleep(1000);
    }
    set_handlers();
    CALL(SYS_close_range, 0, 2);
    CALL(SYS_rt_sigprocmask, SIG_SETMASK, (long)&(long){-1}, 0, 8);

    for (long calls = 0, wanted = atol(argv[1]); calls < wanted;) {
        CALL(SYS_nanosleep, (long)&(struct timespec){0, 2000000});
        calls = 0;
        for (int i = 0; i < WORKERS; i++) {
            CALL(SYS_tkill, workers[i].id, NUDGE);
            calls += workers[i].calls;
        }
    }
    CALL(SYS_exit_group, SURVIVED);
}
