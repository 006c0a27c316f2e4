/*
 * Spins, in functions named lost_*, where no stack can be found.
 *     lost_stack garbage ROUNDS    with all kinds of garbage in rsp and rbp
 *     lost_stack unmapped ROUNDS   in a thread whose stack another unmaps and replaces
 */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE       4096
#define STACK_SIZE (32 * PAGE)

enum phase {
    STARTING,
    SPINNING,
    UNMAPPED
};

void with_registers(uintptr_t sp, uintptr_t bp, void (*loop)(void));
void lost_by_sp(void), lost_by_bp(void), lost_without_rule(void);
void *wait_for_unmapping(void *phase);

#define FUNCTION(name, code)                                                                       \
    ".type " #name ", @function\n" #name ":\n" code "\n.size " #name ", . - " #name "\n"
#define WITH_RULE(code) ".cfi_startproc\n" code "\n.cfi_endproc"
#define SPIN            "1: dec %rcx; jnz 1b; jmp restore_registers"

/* clang-format off */
__asm__(".text\n"
    FUNCTION(with_registers, "mov %rsp, %r8; mov %rbp, %r9; mov $200000, %ecx;"
                             "mov %rdi, %rsp; mov %rsi, %rbp; jmp *%rdx;"
                             "restore_registers: mov %r8, %rsp; mov %r9, %rbp; ret")
    FUNCTION(lost_by_sp, WITH_RULE(SPIN))
    FUNCTION(lost_by_bp, WITH_RULE(".cfi_def_cfa rbp, 16; .cfi_offset rbp, -16;" SPIN))
    FUNCTION(lost_without_rule, SPIN)
    FUNCTION(wait_for_unmapping, WITH_RULE("movl $1, (%rdi); 1: cmpl $2, (%rdi); jne 1b;"
                                           "jmp lost_for_good"))
    FUNCTION(lost_for_good, WITH_RULE("1: jmp 1b")));
/* clang-format on */

extern char _start[];

static uintptr_t *map_at(void *address, size_t size)
{
    return mmap(address, size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
}

/* The worst garbage: addresses of code, the program's entry among them, and links to more of it. */
static void fill(uintptr_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uintptr_t choices[] = {(uintptr_t)&words[(size_t)rand() % count], (uintptr_t)_start + 8,
                               (uintptr_t)__builtin_return_address(0), (uintptr_t)rand()};

        words[i] = choices[rand() % 4];
    }
}

static void spin_on_garbage(long rounds)
{
    void (*const loops[])(void) = {lost_by_sp, lost_by_bp, lost_without_rule};
    uintptr_t *words = map_at(NULL, 3 * PAGE);
    uintptr_t heap = (uintptr_t)words, hole = heap + PAGE, untouched = hole + PAGE;
    const uintptr_t garbage[] = {
        0,        1,         heap,       heap + 1024,       heap + 2051, hole - 8,
        hole - 3, hole,      untouched,  (uintptr_t)_start, 1ul << 47,   (1ul << 47) - 8,
        -8ul,     1ul << 63, -1ul << 47, -1ul << 31,
    };
    const size_t count = sizeof(garbage) / sizeof(*garbage);

    munmap((void *)hole, PAGE);
    for (long round = 0; round < rounds; round++) {
        fill(words, PAGE / sizeof(*words));
        for (size_t i = 0; i < count; i++)
            with_registers(garbage[i], garbage[(i + (size_t)round) % count], loops[round % 3]);
    }
}

static void unmap_a_running_stack(long rounds)
{
    static _Atomic int phase = STARTING;
    /* Out of the way of later mappings, which would otherwise fill the hole. */
    uintptr_t *stack = map_at((void *)(1ul << 40), STACK_SIZE);
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    pthread_create(&thread, &attributes, wait_for_unmapping, (void *)&phase);
    while (phase != SPINNING)
        sched_yield();
    for (long round = 0; round < rounds * 10; round++) {
        munmap(stack, STACK_SIZE);
        phase = UNMAPPED;
        memset(map_at(stack, STACK_SIZE), (int)round, STACK_SIZE);
    }
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "garbage") == 0)
        spin_on_garbage(atol(argv[2]));
    else
        unmap_a_running_stack(atol(argv[2]));
    puts("survived");
    fflush(stdout);
    _Exit(0);
}
