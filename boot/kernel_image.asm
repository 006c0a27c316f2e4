; The kernel, as linker.ld lays it out.

section .data
global kernel_image, kernel_image_end

align 16
kernel_image:
    incbin "kernel.bin"
kernel_image_end:
