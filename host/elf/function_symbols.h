/* Every name that an ELF file has for its functions, aliases included. For host/pack/ alone. */
#pragma once

#include "host/elf/elf_file.h"

struct function_symbol {
    const char *name; /* with no version */
    u64 offset, size;
    bool is_resolver;    /* an IFUNC: it only chooses the code that runs */
    bool is_old_version; /* kept for programs that were linked long ago */
};

struct function_symbols {
    ARRAY(struct function_symbol) all;
    struct elf_file *file;
};

/* Empty if the content is no ELF file. `path` leads to its separate debug file. */
struct function_symbols function_symbols_read(const char *path, struct bytes content);
void function_symbols_release(struct function_symbols *symbols);
