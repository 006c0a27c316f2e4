#include "host/pack/children.h"

#include <gelf.h>

#include "host/util/mapped_file.h"
#include "lib/string.h"

static bool starts_a_program(const char *name)
{
    static const char *const names[] = {
        "execl",   "execle",      "execlp",       "execv", "execve", "execveat",         "execvp",
        "execvpe", "posix_spawn", "posix_spawnp", "popen", "system", "syscall.forkExec", "fexecve",
    };

    for (size_t i = 0; name && i < ARRAY_SIZE(names); i++) {
        if (!strcmp(name, names[i]))
            return true;
    }
    return false;
}

/* The C library defines them all, so in a library only a call counts. */
static bool table_says_so(Elf *elf, Elf_Scn *section, size_t names, bool is_program)
{
    Elf_Data *table = elf_getdata(section, NULL);
    GElf_Sym symbol;

    for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
        if ((is_program || symbol.st_shndx == SHN_UNDEF) &&
            starts_a_program(elf_strptr(elf, names, symbol.st_name)))
            return true;
    }
    return false;
}

/* A file with no symbols at all may do anything. */
static bool file_says_so(struct bytes content, bool is_program)
{
    Elf *elf = elf_memory((char *)content.data, content.size);
    bool has_symbols = false, says_so = false;

    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        GElf_Shdr header;

        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        has_symbols |= header.sh_size > header.sh_entsize;
        says_so |= table_says_so(elf, section, header.sh_link, is_program);
    }
    elf_end(elf);
    return says_so || !has_symbols;
}

bool job_may_start_programs(const struct job *job)
{
    bool may = job->is_script;

    elf_version(EV_CURRENT);
    for (size_t i = 0; i < job->code_files.count && !may; i++) {
        struct bytes content;

        if (!snapshot_file(job->code_files.items[i], &content))
            continue;
        may = file_says_so(content, i == 0);
        unmap_file(content);
    }
    return may;
}
