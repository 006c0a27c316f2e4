/* With no libc. The comment on each instruction of `loops` is how often it runs, and is taken. */
    .globl _start

    .type _start, @function
_start:
    call loops
    mov $60, %eax
    xor %edi, %edi
    syscall
    .size _start, . - _start

    .type loops, @function
loops:
    lea memory(%rip), %rdi  /* 1 */
    mov $0x8000, %ecx       /* 1 */
    rep stosb               /* 1 */
    mov $TURNS, %esi        /* 1 */
1:  mov $7, %ecx            /* TURNS */
2:  add %rcx, %rax          /* 7 * TURNS */
    dec %ecx                /* 7 * TURNS */
    jne 2b                  /* 7 * TURNS, 6 * TURNS */
    test $3, %esi           /* TURNS */
    jne 3f                  /* TURNS, TURNS * 3 / 4 */
    lea leaf(%rip), %rdx    /* TURNS / 4 */
    call *%rdx              /* TURNS / 4 */
3:  test %esi, %esi         /* TURNS */
    js 4f                   /* TURNS, 0 */
    dec %esi                /* TURNS */
    jne 1b                  /* TURNS, TURNS - 1 */
    ret                     /* 1 */
4:  ud2                     /* 0 */
    .size loops, . - loops

/* Like older C libraries in a process with one thread, it jumps over a lock prefix. */
    .type leaf, @function
leaf:
    jmp 1f
    lock
1:  incl memory(%rip)
    ret
    .size leaf, . - leaf

    .lcomm memory, 0x8000
    .section .note.GNU-stack, "", @progbits
