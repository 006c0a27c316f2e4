/* One segment that is also the file, with the kernel's data in the page before it. */

SECTIONS
{
    vdso_data = . - 4096;
    . = SIZEOF_HEADERS;

    .hash : { *(.hash) } :text
    .gnu.hash : { *(.gnu.hash) }
    .dynsym : { *(.dynsym) }
    .dynstr : { *(.dynstr) }
    .gnu.version : { *(.gnu.version) }
    .gnu.version_d : { *(.gnu.version_d) }
    .dynamic : { *(.dynamic) } :text :dynamic
    .rodata : { *(.rodata .rodata.* .got .got.plt) } :text
    .note.gnu.build-id : { *(.note.gnu.build-id) } :text :note
    .eh_frame_hdr : { *(.eh_frame_hdr) } :text :unwind
    .eh_frame : { *(.eh_frame) } :text
    .text : { *(.text .text.*) }

    /DISCARD/ : { *(.comment .note.gnu.property) }
}

PHDRS
{
    text PT_LOAD FLAGS(5) FILEHDR PHDRS;
    dynamic PT_DYNAMIC FLAGS(4);
    note PT_NOTE FLAGS(4);
    unwind PT_GNU_EH_FRAME;
}

VERSION
{
    LINUX_2.6 { global: __vdso_*; local: *; };
}
