; The vDSO, as vdso.ld lays it out.

section .rodata
global vdso_image, vdso_image_end

vdso_image:
    incbin "vdso.stripped"
vdso_image_end:
