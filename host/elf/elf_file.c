#include "host/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "host/elf/dwarf_lines.h"
#include "host/elf/elf_symbols.h"
#include "host/util/mapped_file.h"
#include "host/util/text.h"
#include "lib/crc32.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* Takes over `content`, which is writable: libelf rewrites the header of what it decompresses. */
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
    dwarf_index_close(file->dwarf);
    elf_file_close(file->debug);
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

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    size_t names;

    if (!file->elf || elf_getshdrstrndx(file->elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;

        const char *found = elf_strptr(file->elf, names, header->sh_name);
        if (found && !strcmp(found, name))
            return section;
    }
    return NULL;
}

static struct elf_file *debug_by_build_id(struct elf_file *file)
{
    struct bytes id = elf_file_build_id(file);

    if (id.size < 2)
        return NULL;

    char *digits = text_of_hex(id);
    struct elf_file *debug = elf_file_open(
        pool_printf(&file->pool, DEBUG_ROOT "/.build-id/%.2s/%s.debug", digits, digits + 2));
    free(digits);
    if (debug && bytes_equal(elf_file_build_id(debug), id))
        return debug;
    elf_file_close(debug);
    return NULL;
}

/* The places that gdb tries. */
static struct elf_file *debug_by_link(struct elf_file *file)
{
    static const char *const around_folder[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_ROOT, ""}};
    GElf_Word crc;
    const char *name = file->elf ? dwelf_elf_gnu_debuglink(file->elf, &crc) : NULL;
    const char *slash = file->path ? strrchr(file->path, '/') : NULL;

    for (size_t i = 0; name && slash && i < ARRAY_SIZE(around_folder); i++) {
        struct elf_file *debug = elf_file_open(
            pool_printf(&file->pool, "%s%.*s%s/%s", around_folder[i][0], (int)(slash - file->path),
                        file->path, around_folder[i][1], name));

        if (debug && crc32_of(debug->content.data, debug->content.size) == crc)
            return debug;
        elf_file_close(debug);
    }
    return NULL;
}

struct elf_file *elf_file_debug(struct elf_file *file)
{
    if (!file->debug_tried) {
        file->debug_tried = true;
        file->debug = debug_by_build_id(file);
        if (!file->debug)
            file->debug = debug_by_link(file);
    }
    return file->debug;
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
