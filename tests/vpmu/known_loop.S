/* With no libc: 6 * TURNS + 8 instructions, TURNS + 1 branches, TURNS + 1 loads, TURNS + 1 stores. */
    .intel_syntax noprefix
    .globl _start

_start:
    lea rsi, [rip + memory]
    lea rdi, [rsi + 0x8000]
    mov ecx, 0x8000
    rep movsb /* through sixteen page faults */
    mov ecx, TURNS
turn:
    mov rax, [rsi]
    add rax, rcx
    mov [rsi], rax
    nop
    dec ecx
    jnz turn
leave_program:
    mov eax, 60
    xor edi, edi
    syscall

    .lcomm memory, 0x10000
    .section .note.GNU-stack, "", @progbits
