/* What an ELF file asks of the dynamic loader, read from its program headers alone. */
#pragma once

#include "host/util/memory.h"

enum elf_verdict {
    ELF_LOADABLE,
    ELF_NOT_ELF,
    ELF_32_BIT,
    ELF_OTHER_MACHINE,
    ELF_NOT_LINKED, /* an object file or a core dump */
    ELF_TRUNCATED,
    ELF_DAMAGED,
};

struct elf_needs {
    u16 machine; /* EM_*; set for any ELF file */
    bool has_entry;
    bool skips_default_folders;
    char *interpreter, *soname, *rpath, *runpath; /* NULL where absent */
    ARRAY(char *) libraries;
};

/* Release `needs` whatever the verdict. */
enum elf_verdict elf_needs_read(struct bytes file, struct elf_needs *needs);
void elf_needs_release(struct elf_needs *needs);
