/* Prints an empty line, and then runs one instruction for ever. */
    .globl _start, stand_still
_start:
    push $10
    mov $1, %eax
    mov $1, %edi
    mov %rsp, %rsi
    mov $1, %edx
    syscall
    stc
stand_still:
    jmp stand_still
    .size stand_still, . - stand_still

    .section .note.GNU-stack, "", @progbits
