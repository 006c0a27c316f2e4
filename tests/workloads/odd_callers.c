/*
 * Spins below callers that are easy to lose. Each scene's function is named for it.
 *     odd_callers TURNS
 */
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))
#define PAGE     4096

#define FUNCTION(name, code)                                                                       \
    ".type " #name ", @function\n" #name ":\n" code "\n.size " #name ", . - " #name "\n"

static volatile long sink;
static long turns;

void frame_in_r12(void), traps_at_once(void);
extern const char portable_code[], opaque_code[], end_of_code[];

/* clang-format off */
__asm__(".text\n"
    FUNCTION(frame_in_r12, ".cfi_startproc; push %r12; .cfi_def_cfa_offset 16; .cfi_offset r12, -16;"
             "mov %rsp, %r12; .cfi_def_cfa_register r12; sub $256, %rsp; and $-64, %rsp; call spin;"
             "mov %r12, %rsp; .cfi_def_cfa_register rsp; pop %r12; .cfi_def_cfa_offset 8;"
             "ret; .cfi_endproc")
    FUNCTION(never_called, ".cfi_startproc; ret; .cfi_endproc")
    FUNCTION(traps_at_once, ".cfi_startproc; ud2; ret; .cfi_endproc")
    /* These two call their argument, and keep no frame pointer. Only the first is plain to read. */
    "portable_code: push %rbx; push %rbp; sub $40, %rsp; mov $7, %ebp; call *%rdi;"
                   "add $40, %rsp; pop %rbp; pop %rbx; ret\n"
    "opaque_code: push %rbx; mov %rsp, %rbx; sub $16, %rsp; call *%rdi; mov %rbx, %rsp;"
                 "pop %rbx; ret\n"
    "end_of_code:");
/* clang-format on */

NOINLINE void spin(void)
{
    for (long i = 0; i < turns; i++)
        __asm__ volatile("mov %0, %%r12" : : "r"(i) : "r12");
}

static NOINLINE void by_vdso(void)
{
    struct timespec now;

    for (long i = 0; i < turns / 8; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
    sink++;
}

static NOINLINE void by_r12(void)
{
    frame_in_r12();
    sink++;
}

static void handler(int number, siginfo_t *info, void *context)
{
    (void)info;
    spin();
    sink += number;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
}

static NOINLINE void by_signal(void)
{
    static char stack[16 * PAGE];

    sigaltstack(&(stack_t){stack, 0, sizeof(stack)}, NULL);
    sigaction(SIGILL,
              &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              NULL);
    traps_at_once();
    sink++;
}

static NOINLINE void in_coroutine(void)
{
    spin();
    sink++;
}

static NOINLINE void by_coroutine(void)
{
    static char stack[16 * PAGE];
    static ucontext_t caller, coroutine;

    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){stack, 0, sizeof(stack)};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, in_coroutine, 0);
    swapcontext(&caller, &coroutine);
}

static void *copy_of(const void *code, size_t size)
{
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    mprotect(memcpy(copy, code, size), size, PROT_READ | PROT_EXEC);
    return copy;
}

typedef void caller_of(void (*)(void));

static NOINLINE void by_copy(void)
{
    ((caller_of *)copy_of(portable_code, (size_t)(opaque_code - portable_code)))(spin);
    sink++;
}

static NOINLINE void by_opaque_copy(void)
{
    ((caller_of *)copy_of(opaque_code, (size_t)(end_of_code - opaque_code)))(spin);
    sink++;
}

extern char _init[], etext[];

/* As a server does that wants its code in huge pages. */
static NOINLINE void by_moved_text(void)
{
    char *start = _init - (uintptr_t)_init % PAGE;
    size_t size = (size_t)(etext - start + PAGE - 1) / PAGE * PAGE;

    mremap(copy_of(start, size), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
    frame_in_r12();
    sink++;
}

int main(int argc, char **argv)
{
    turns = strtol(argv[argc - 1], NULL, 10);
    by_vdso();
    by_r12();
    by_signal();
    by_coroutine();
    by_copy();
    by_opaque_copy();
    by_moved_text();
    return 0;
}
