; void switch_paging(u32 cr3, u32 cr4): the number of levels changes only in 32-bit mode with paging
; off. Code, stack and tables lie below 4 GiB, mapped in place. Interrupts are off.

CR0_PAGING      equ 31
CODE_32         equ 8
CODE_64         equ 16

default rel
section .text
global switch_paging:function hidden

switch_paging:
    push rbx
    mov ebx, cs
    mov edx, esi
    sub rsp, 32
    sgdt [rsp]
    lea rax, [descriptors]
    mov word [rsp + 16], descriptors_end - descriptors - 1
    mov [rsp + 18], rax
    lgdt [rsp + 16]
    lea rsi, [.long_again]
    lea rax, [.compatible]
    push CODE_32
    push rax
    retfq

bits 32
.compatible:
    mov eax, cr0
    btr eax, CR0_PAGING
    mov cr0, eax
    mov cr4, edx
    mov cr3, edi
    bts eax, CR0_PAGING
    mov cr0, eax
    push CODE_64
    push esi
    retf

bits 64
.long_again:
    mov esp, esp
    mov ebx, ebx
    lgdt [rsp]
    add rsp, 32
    lea rax, [.as_before]
    push rbx
    push rax
    retfq
.as_before:
    pop rbx
    ret

align 8
descriptors:
    dq 0
    dq 0x00cf9b000000ffff
    dq 0x00af9b000000ffff
descriptors_end:

section .note.GNU-stack noalloc noexec nowrite progbits
