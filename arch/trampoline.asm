; From real mode to the kernel, at whichever page this was copied to. See trampoline.h.

CR0_PROTECTED   equ 1 << 0
CR0_PAGING      equ 1 << 31
MSR_EFER        equ 0xc0000080
EFER_LONG_MODE  equ 1 << 8

%define offset(label) (label - trampoline_start)

section .rodata
global trampoline_start, trampoline_arguments

align 16
bits 16
trampoline_start:
    cli
    mov ax, cs
    mov ds, ax
    movzx ebx, ax
    shl ebx, 4                              ; this page's address, from here on

    lea eax, [ebx + offset(descriptors)]
    mov [offset(descriptors_pointer) + 2], eax
    lea eax, [ebx + offset(protected_mode)]
    mov [offset(to_protected_mode)], eax
    lea eax, [ebx + offset(long_mode)]
    mov [offset(to_long_mode)], eax

    o32 lgdt [offset(descriptors_pointer)]
    mov eax, CR0_PROTECTED                  ; also turns the caches on
    mov cr0, eax
    jmp dword far [offset(to_protected_mode)]

bits 32
protected_mode:
    mov eax, offset(data_segment) - offset(descriptors)
    mov ds, eax
    mov ss, eax
    mov eax, [ebx + offset(trampoline_arguments.cr4)]
    mov cr4, eax
    mov eax, [ebx + offset(trampoline_arguments.page_root)]
    mov cr3, eax
    mov ecx, MSR_EFER
    rdmsr
    or eax, EFER_LONG_MODE
    wrmsr
    mov eax, CR0_PROTECTED | CR0_PAGING
    mov cr0, eax
    jmp far [ebx + offset(to_long_mode)]

bits 64
long_mode:
    mov ebx, ebx
    mov rsp, [rbx + offset(trampoline_arguments.stack_top)]
    mov rdi, [rbx + offset(trampoline_arguments.argument)]
    xor ebp, ebp
    call [rbx + offset(trampoline_arguments.start)]

align 8
descriptors:        dq 0
code32_segment:     dq 0x00cf9b000000ffff
code64_segment:     dq 0x00af9b000000ffff
data_segment:       dq 0x00cf93000000ffff
descriptors_pointer:
    dw descriptors_pointer - descriptors - 1
    dd 0
to_protected_mode:
    dd 0
    dw code32_segment - descriptors
to_long_mode:
    dd 0
    dw code64_segment - descriptors

align 8
trampoline_arguments:
.page_root  equ $
.cr4        equ $ + 4
.stack_top  equ $ + 8
.start      equ $ + 16
.argument   equ $ + 24
