; The vDSO, as vdso.ld lays it out, and its unwind table.

section .rodata
global vdso_image, vdso_image_end, vdso_table, vdso_table_end

vdso_image:
    incbin "vdso.stripped"
vdso_image_end:

align 4, db 0
vdso_table:
    incbin "vdso.unwind"
vdso_table_end:
