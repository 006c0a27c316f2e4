; Where the loader enters the kernel.

bits 64
default rel

extern kernel_main, kernel_end

section .header progbits alloc exec nowrite
    dq kernel_entry, kernel_end             ; struct kernel_header

section .text
global kernel_entry:function (kernel_entry.end - kernel_entry)
kernel_entry:
    lea rsp, [boot_stack_top]
    xor ebp, ebp
    cld
    call kernel_main
.end:

section .bss
alignb 16
    resb 65536
boot_stack_top:
