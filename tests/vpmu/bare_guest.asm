; A firmware image that enters long mode and runs body.asm, with no other software in the machine.
; The first 4 GiB map to themselves, for both rings, in 2 MiB pages; ABSENT is left out.

ROM          equ 0xffff0000
ROM_SIZE     equ 0x10000
CODE         equ 0x100000
PAGE_TABLES  equ 0x10000
DIRECTORIES  equ PAGE_TABLES + 0x2000
IDT          equ 0x20000
TSS          equ 0x21000
NMI_STACK    equ 0x30000
TRAP_STACK   equ 0x40000
STACK        equ 0x50000
DATA         equ 0x200000
ABSENT       equ 0x400000
ABSENT_ENTRY equ DIRECTORIES + 8 * (ABSENT >> 21)
APIC         equ 0xfee00000
LVTPC        equ 0x340
LVT_NMI      equ 0x400

CODE_32      equ 0x08
KERNEL_CODE  equ 0x10
KERNEL_DATA  equ 0x18
TASK         equ 0x30

%macro write_msr 2 ; number, value
    mov rax, %2
    mov ecx, %1
    mov rdx, rax
    shr rdx, 32
    wrmsr
%endmacro

%macro read_msr 1 ; into rax
    mov ecx, %1
    rdmsr
    shl rdx, 32
    or rax, rdx
%endmacro

%macro write_apic 2 ; offset, value
    mov ecx, %1
    mov eax, %2
    call apic_write
%endmacro

%macro read_apic 1 ; into rax
    mov ecx, %1
    call apic_read
%endmacro

%macro handler 2 ; vector, address
    mov edi, %1
    mov eax, %2
    call set_gate
%endmacro

%macro result 1 ; sends 8 bytes to the test
    mov rax, %1
    call send_result
%endmacro

%macro enter_ring_3 0 ; four instructions. In ring 3, `syscall` jumps to rbp.
    mov ecx, %%there
    mov r11d, 2
    mov esp, STACK
    o64 sysret
%%there:
%endmacro

%macro leave_ring_3 0 ; two instructions in ring 3 and one in ring 0
    mov ebp, %%there
    syscall
%%there:
%endmacro

org CODE
bits 16
reset:
    o32 lgdt [cs:rom_gdt - $$]
    mov eax, 0x11 ; protection on, caches on
    mov cr0, eax
    jmp dword CODE_32:ROM + (protected - $$)

bits 32
protected:
    mov eax, KERNEL_DATA
    mov ds, eax
    mov es, eax
    mov ss, eax
    mov esi, ROM
    mov edi, CODE
    mov ecx, ROM_SIZE / 4
    rep movsd
    lgdt [ram_gdt]

    mov dword [PAGE_TABLES], PAGE_TABLES + 0x1007
%assign directory 0
%rep 4
    mov dword [PAGE_TABLES + 0x1000 + 8 * directory], DIRECTORIES + 0x1000 * directory + 7
%assign directory directory + 1
%endrep
    mov edi, DIRECTORIES
    mov eax, 0x87
.map:
    mov [edi], eax
    add edi, 8
    add eax, 0x200000
    jnc .map
    and byte [ABSENT_ENTRY], ~1

    mov eax, PAGE_TABLES
    mov cr3, eax
    mov eax, 0x220 ; PAE and SSE
    mov cr4, eax
    mov ecx, 0xc0000080
    mov eax, 0x101 ; long mode and syscall
    xor edx, edx
    wrmsr
    mov eax, 0x80000011
    mov cr0, eax
    jmp KERNEL_CODE:long_mode

bits 64
long_mode:
    mov esp, STACK
    lidt [idt_pointer]
    mov dword [TSS + 4], TRAP_STACK
    mov dword [TSS + 36], NMI_STACK
    mov eax, TASK
    ltr ax
    write_msr 0xc0000081, (KERNEL_DATA | 3) << 48 | KERNEL_CODE << 32
    write_msr 0xc0000082, system_call
    handler 13, count_fault

    mov eax, 1
    cpuid
    bt ecx, 21
    setc [x2apic]
    jnc .enable_apic
    write_msr 0x1b, APIC | 0xd00
.enable_apic:
    write_apic 0xf0, 0x1ff

%include "body.asm"

power_off:
    mov byte [ending], 1
    xor eax, eax
    out 0xf4, al
.wait: ; later versions of QEMU stop only some time afterwards
    hlt
    jmp .wait

system_call:
    jmp rbp

; A #GP is counted, and its two-byte instruction skipped.
count_fault:
    inc qword [faults]
    add rsp, 8
    add qword [rsp], 2
    iretq

set_gate:
    cmp edi, 2
    sete cl
    shl edi, 4
    mov [IDT + rdi], ax
    mov word [IDT + rdi + 2], KERNEL_CODE
    mov [IDT + rdi + 4], cl ; an NMI has its own stack
    mov byte [IDT + rdi + 5], 0xee
    shr eax, 16
    mov [IDT + rdi + 6], ax
    ret

apic_write:
    cmp byte [x2apic], 0
    jne .by_msr
    or ecx, APIC
    mov [rcx], eax
    ret
.by_msr:
    shr ecx, 4
    or ecx, 0x800
    xor edx, edx
    wrmsr
    ret

apic_read:
    cmp byte [x2apic], 0
    jne .by_msr
    or ecx, APIC
    mov eax, [rcx]
    ret
.by_msr:
    shr ecx, 4
    or ecx, 0x800
    rdmsr
    ret

send_result:
    cmp byte [ending], 0
    jne .done ; QEMU may stop a late NMI's handler halfway through a result
    mov ecx, 8
.byte:
    out 0xe9, al
    shr rax, 8
    loop .byte
.done:
    ret

gdt:
    dq 0, 0x00cf9b000000ffff, 0x00af9b000000ffff, 0x00cf93000000ffff
    dq 0x00cff3000000ffff, 0x00affb000000ffff
    dq 0x0000890000000067 | TSS << 16, 0
.end:
rom_gdt:
    dw gdt.end - gdt - 1
    dd ROM + (gdt - $$)
ram_gdt:
    dw gdt.end - gdt - 1
    dd gdt
idt_pointer:
    dw 0xfff
    dq IDT

; Variables keep off the pages of code, where each write would make QEMU translate again.
faults equ DATA - 8
x2apic equ DATA - 16
ending equ DATA - 24

    times ROM_SIZE - 16 - ($ - $$) db 0
bits 16
    jmp reset
    times ROM_SIZE - ($ - $$) db 0
