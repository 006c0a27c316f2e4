/* The kernel. Each part starts on a page so that it can have its own access rights. */

ENTRY(kernel_entry)

SECTIONS
{
    . = 0xffffffff80000000;

    .text : {
        kernel_text_start = .;
        KEEP(*(.header))
        *(.text .text.*)
        kernel_text_end = .;
    }

    .rodata ALIGN(4096) : {
        kernel_rodata_start = .;
        *(.rodata .rodata.*)
        . = ALIGN(16);
        syscalls_start = .;
        KEEP(*(.syscalls))
        syscalls_end = .;
    }

    .note.gnu.build-id : {
        kernel_build_note = .;
        *(.note.gnu.build-id)
    }

    .data ALIGN(4096) : {
        kernel_data_start = .;
        *(.data .data.*)
    }

    .bss : {
        . = ALIGN(64);
        job_state_start = .;
        *(.bss.job_state)
        job_state_end = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(4096);
        kernel_end = .;
    }

    /DISCARD/ : { *(.comment .eh_frame .note.GNU-stack .note.gnu.property) }
}
