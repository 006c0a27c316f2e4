; Every way into the kernel and out of it. The frame is struct trap_frame in trap.h.

bits 64
default rel
section .text

extern dispatch_trap, dispatch_syscall, dispatch_fatal, trap_handlers

; struct processor
SYSCALL_RSP     equ 8
KERNEL_STACK    equ 20
NMI_STACK       equ 52

; struct trap_frame
FRAME_VECTOR    equ 7 * 8
REGISTERS_SIZE  equ 16 * 8
FRAME_RIP       equ 17 * 8
FRAME_CS        equ 18 * 8
FRAME_FLAGS     equ 19 * 8
FRAME_RSP       equ 20 * 8
FRAME_SIZE      equ 22 * 8

KERNEL_CODE     equ 0x10
KERNEL_DATA     equ 0x18
USER_DATA       equ 0x2b
USER_CODE       equ 0x33
VECTOR_SYSCALL  equ 256

%macro function 1
global %1:function (%1.end - %1)
%1:
%endmacro

; Exports a place for trap.c without ending the function's local labels.
%macro landmark 1
global %1
%1 equ $
%endmacro

; Arguments are pairs of a register and its slot.
%macro store 2-*
%rep %0 / 2
    mov [rsp + %2 * 8], %1
%rotate 2
%endrep
%endmacro

%macro load 2-*
%rep %0 / 2
    mov %1, [rsp + %2 * 8]
%rotate 2
%endrep
%endmacro

%define OTHER_SCRATCH rdx,1, rcx,2, rsi,4, r8,8, r9,9, r10,10, r11,11
%define SCRATCH       rax,0, rdi,5, OTHER_SCRATCH
%define PRESERVED     rbx,3, rbp,6, r12,12, r13,13, r14,14, r15,15

%macro open_frame 1
%if %1 == 8 || (%1 >= 10 && %1 <= 14) || %1 == 17 || %1 == 21 || %1 == 29 || %1 == 30
    sub rsp, REGISTERS_SIZE                 ; the CPU pushed an error code
%else
    push 0
    sub rsp, REGISTERS_SIZE
%endif
    mov qword [rsp + FRAME_VECTOR], %1
%endmacro

function syscall_entry
    swapgs
    mov [gs:SYSCALL_RSP], rsp
    mov rsp, [gs:KERNEL_STACK]
landmark syscall_stack_switched
    push USER_DATA
    push qword [gs:SYSCALL_RSP]
    push r11
    push USER_CODE
    push rcx
    push rax
    sub rsp, REGISTERS_SIZE
    mov qword [rsp + FRAME_VECTOR], VECTOR_SYSCALL
    store SCRATCH, PRESERVED
landmark syscall_saved
    xor ebp, ebp                            ; ends the kernel's frame chain
    mov rdi, rsp
    call dispatch_syscall
    test al, al
    jz trap_exit
    load SCRATCH, PRESERVED
    mov rsp, [rsp + FRAME_RSP]
    swapgs
    o64 sysret
landmark syscall_end
.end:

function trap_stubs
%assign vector 0
%rep 256
.stub_%[vector]:
    open_frame vector
%if vector == 8 || vector == 18
    jmp fatal_entry
%else
    jmp trap_entry
%endif
%assign vector vector + 1
%endrep
.end:

function trap_entry
    store SCRATCH, PRESERVED
landmark trap_saved
    test byte [rsp + FRAME_CS], 3
    jz .in_kernel
    swapgs
    xor ebp, ebp
.in_kernel:
    cld
    mov rdi, rsp
    call dispatch_trap
.end:

function trap_exit
    test byte [rsp + FRAME_CS], 3
    jz .to_kernel
    swapgs
.to_kernel:
    load SCRATCH, PRESERVED
    add rsp, FRAME_RIP
    iretq
.end:

function trap_return
    mov rsp, rdi
    jmp trap_exit
.end:

; Trusts neither GS nor the interrupted rsp. The C code keeps the preserved registers by itself.
function nmi_entry
    sub rsp, FRAME_RIP
    store rax,0, rdi,5
    mov rdi, [rsp + FRAME_SIZE]             ; struct special_stack_top
    mov rax, [rsp + FRAME_SIZE + 8]
    mov [rdi + NMI_STACK], rax
landmark nmi_stack_changed
    store OTHER_SCRATCH, PRESERVED
    cld
    mov rsi, rsp
    call [trap_handlers]
    load SCRATCH
    add rsp, FRAME_RIP
    iretq
.end:

; For a frame of ring 0, which has no red zone.
function resume_without_iret
    mov rsp, [rdi + FRAME_RSP]
    push qword [rdi + FRAME_RIP]
    push qword [rdi + FRAME_FLAGS]
    mov [rdi + FRAME_RSP], rsp
    mov rsp, rdi
    load SCRATCH, PRESERVED
    mov rsp, [rsp + FRAME_RSP]
    popfq
    ret
.end:

function fatal_entry
    store SCRATCH, PRESERVED
    cld
    mov rdi, rsp
    call dispatch_fatal
.end:

; MOV SS can delay the program's debug trap into the first instruction of a syscall, hence the
; special stack. That trap is dropped; any other moves to the thread's stack.
function debug_entry
    test byte [rsp + 8], 3
    jz .drop
    push rax
    push rcx
    mov rax, rsp
    mov rcx, [rax + 7 * 8]
    mov rsp, [rcx + KERNEL_STACK]
%assign slot 6
%rep 5
    push qword [rax + slot * 8]
%assign slot slot - 1
%endrep
    mov rcx, [rax]
    mov rax, [rax + 8]
    jmp trap_stubs.stub_1
landmark debug_moved
.drop:
    iretq
.end:

; A fault between msr_probes and msr_probe_faulted resumes at the latter.
landmark msr_probes
function msr_try_read
    mov ecx, edi
    rdmsr
    mov [rsi], eax
    mov [rsi + 4], edx
    mov eax, 1
    ret
.end:

function msr_try_write
    mov ecx, edi
    mov eax, esi
    mov rdx, rsi
    shr rdx, 32
    wrmsr
    mov eax, 1
    ret
.end:

function msr_probe_faulted
    xor eax, eax
    ret
.end:

function load_segments
    lgdt [rdi]
    mov eax, KERNEL_DATA
    mov ss, eax
    xor eax, eax
    mov ds, eax
    mov es, eax
    mov fs, eax
    mov gs, eax
    lldt ax
    pop rax
    push KERNEL_CODE
    push rax
    o64 retf
.end:

section .rodata
align 8
global trap_entries
trap_entries:
    dq trap_stubs.stub_0, debug_entry, nmi_entry
%assign vector 3
%rep 253
    dq trap_stubs.stub_%[vector]
%assign vector vector + 1
%endrep
