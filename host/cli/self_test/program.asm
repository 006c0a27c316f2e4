; Goes round a loop of two instructions as often as its argument says, and exits with 0.

SYSCALL_EXIT_GROUP equ 231

section .text
global _start:function (_start.end - _start)

_start:
    mov rsi, [rsp + 16]
    xor ecx, ecx
.next_digit:
    movzx eax, byte [rsi]
    inc rsi
    sub eax, '0'
    jb .turn
    imul rcx, rcx, 10
    add rcx, rax
    jmp .next_digit
.turn:
    dec rcx
    jnz .turn
    mov eax, SYSCALL_EXIT_GROUP
    xor edi, edi
    syscall
.end:

section .note.GNU-stack noalloc noexec nowrite progbits
