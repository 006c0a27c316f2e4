#include "host/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "host/elf/dwarf_index.h"
#include "host/elf/elf_symbols.h"
#include "host/elf/section_cache.h"
#include "host/util/mapped_file.h"
#include "lib/string.h"

#define LEGACY_PREFIX ".zdebug_"

/* Takes over `content`, which is writable, as libelf expects. */
static struct elf_file *over_own_copy(struct bytes content)
{
    struct elf_file *file = xcalloc(1, sizeof(*file));

    elf_version(EV_CURRENT);
    file->content = content;
    file->elf = elf_memory((char *)content.data, content.size);
    if (file->elf && gelf_getclass(file->elf) != ELFCLASS64) {
        elf_end(file->elf);
        file->elf = NULL;
    }
    return file;
}

struct elf_file *elf_file_open(const char *path)
{
    struct stat status;
    struct bytes content;

    /* The path comes from a trace, and merely opening a device or a pipe can have effects. */
    if (stat(path, &status) || !S_ISREG(status.st_mode) || !snapshot_file(path, &content) ||
        !content.size)
        return NULL;

    struct elf_file *file = over_own_copy(content);
    file->path = pool_string(&file->pool, bytes_of_text(path));
    return file;
}

struct elf_file *elf_file_of_bytes(struct bytes content)
{
    u8 *copy = mmap(NULL, content.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (copy == MAP_FAILED)
        return NULL;
    return over_own_copy((struct bytes){memcpy(copy, content.data, content.size), content.size});
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(file->views); i++) {
        dwarf_index_close(file->indexes[i]);
        dwarf_view_close(file->views[i]);
    }
    elf_file_close(file->debug);
    elf_file_close(file->shared);
    elf_file_close(file->mini);
    elf_file_close(file->package);
    section_cache_release(&file->inflated);
    map_release_arrays(&file->other_names);
    free(file->types.entries);
    free(file->globals.entries);
    elf_end(file->elf);
    unmap_file(file->content);
    pool_release(&file->pool);
    free(file);
}

struct bytes elf_file_build_id(const struct elf_file *file)
{
    const void *id;
    ssize_t size = file->elf ? dwelf_elf_gnu_build_id(file->elf, &id) : 0;

    return size > 0 ? (struct bytes){id, (size_t)size} : (struct bytes){0};
}

static bool is_section_name(const char *found, const char *name)
{
    if (!strncmp(found, LEGACY_PREFIX, strlen(LEGACY_PREFIX)))
        return !strcmp(found + strlen(".z"), name + strlen("."));
    return !strcmp(found, name);
}

Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *section, const char *name,
                               GElf_Shdr *header)
{
    size_t names;

    if (!file->elf || elf_getshdrstrndx(file->elf, &names))
        return NULL;
    for (section = elf_nextscn(file->elf, section); section;
         section = elf_nextscn(file->elf, section)) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;

        const char *found = elf_strptr(file->elf, names, header->sh_name);
        if (found && is_section_name(found, name))
            return section;
    }
    return NULL;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    return elf_file_next_section(file, NULL, name, header);
}

static struct bytes part_of(const struct elf_file *file, u64 offset, u64 size)
{
    if (offset > file->content.size || size > file->content.size - offset)
        return (struct bytes){0};
    return (struct bytes){file->content.data + offset, size};
}

struct bytes elf_file_bytes_of(struct elf_file *file, Elf_Scn *section)
{
    GElf_Shdr header;
    size_t names;

    if (!section || !gelf_getshdr(section, &header) || elf_getshdrstrndx(file->elf, &names))
        return (struct bytes){0};

    const char *name = elf_strptr(file->elf, names, header.sh_name);
    struct bytes bytes = part_of(file, header.sh_offset, header.sh_size);
    bool is_legacy = name && !strncmp(name, LEGACY_PREFIX, strlen(LEGACY_PREFIX));

    if (is_legacy || header.sh_flags & SHF_COMPRESSED)
        bytes = section_cache_inflate(&file->inflated, bytes, is_legacy);
    if (header.sh_size && !bytes.size)
        elf_file_complain(file, "the section %s is damaged, or compressed in an unknown way",
                          name ?: "");
    return bytes;
}

struct bytes elf_file_section_bytes(struct elf_file *file, const char *name)
{
    GElf_Shdr header;

    return elf_file_bytes_of(file, elf_file_section(file, name, &header));
}

struct bytes elf_file_bytes_at(const struct elf_file *file, u64 address)
{
    GElf_Phdr header;

    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
        u64 skip = address - header.p_vaddr;

        if (header.p_type == PT_LOAD && skip < header.p_filesz)
            return part_of(file, header.p_offset + skip, header.p_filesz - skip);
    }
    return (struct bytes){0};
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    GElf_Shdr header;

    return file && elf_file_section(file, ".debug_info", &header);
}

void elf_file_complain(struct elf_file *file, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    if (!file->problem)
        file->problem = pool_vprintf(&file->pool, format, values);
    va_end(values);
}

static void read_segments(const struct elf_file *file, struct object_tables *tables)
{
    GElf_Phdr header;

    for (int i = 0; tables->segments.count < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &header);
         i++) {
        if (header.p_type != PT_LOAD || header.p_offset > file->content.size)
            continue;

        struct segment *segment = array_push(&tables->segments);
        *segment = (struct segment){
            .address = header.p_vaddr,
            .offset = header.p_offset,
            .file_size = MIN(header.p_filesz, file->content.size - header.p_offset),
            .memory_size = header.p_memsz,
            .executable = header.p_flags & PF_X,
        };
        if (segment->executable)
            segment->code =
                (struct bytes){file->content.data + segment->offset, segment->file_size};
    }
}

void elf_file_read_tables(struct elf_file *file, struct object_tables *tables)
{
    if (!file->elf)
        return;
    tables->build_id = elf_file_build_id(file);
    read_segments(file, tables);
    elf_read_symbols(file, tables);
}
