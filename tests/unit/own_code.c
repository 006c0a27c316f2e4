#include "tests/unit/own_code.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "host/elf/cfi.h"

#define MAX_MAPPINGS 64
#define MAX_COPIES   1024

extern void *__libc_stack_end;

static struct unwind_mapping mappings[MAX_MAPPINGS];
static struct unwind_code code = {.generation = 1, .mappings = mappings};
static struct unwinder unwinder;
static size_t copy_count;

struct buffer file_content(const char *path)
{
    struct buffer content = {0};
    FILE *file = fopen(path, "rb");
    u8 block[BUFSIZ];

    for (size_t size; file && (size = fread(block, 1, sizeof(block), file));)
        buffer_append(&content, block, size);
    if (file)
        fclose(file);
    return content;
}

/* Each copy is a block of its own, so the sanitizer sees any read past either end of a page. */
static const u8 *copy_page(const void *memory, u64 page)
{
    static u8 *copies[MAX_COPIES];
    struct iovec to = {copies[copy_count], UNWIND_PAGE_SIZE}, from = {(void *)page, to.iov_len};

    if (!to.iov_base)
        to.iov_base = copies[copy_count] = xcalloc(1, to.iov_len);
    if (syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0) < 0)
        return NULL;
    if (++copy_count == MAX_COPIES)
        abort();
    return to.iov_base;
}

static int add_file(struct dl_phdr_info *info, size_t size, void *unused)
{
    struct buffer file = file_content(*info->dlpi_name ? info->dlpi_name : "/proc/self/exe");
    struct buffer table = {0};

    cfi_compile(bytes_of_buffer(&file), NULL, &table);
    free(file.data);
    for (const Elf64_Phdr *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
        u64 start = info->dlpi_addr + p->p_vaddr;

        if (p->p_type == PT_LOAD && p->p_flags & PF_X && code.mapping_count < MAX_MAPPINGS)
            mappings[code.mapping_count++] = (struct unwind_mapping){
                start, start + p->p_memsz, p->p_offset, unwind_table_open(bytes_of_buffer(&table))};
    }
    return 0;
}

static int compare_mappings(const void *left, const void *right)
{
    const struct unwind_mapping *a = left, *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

struct unwinder *own_unwinder(void)
{
    if (!unwinder.code) {
        dl_iterate_phdr(add_file, NULL);
        qsort(mappings, code.mapping_count, sizeof(*mappings), compare_mappings);
        code.program_entry = getauxval(AT_ENTRY);
        unwinder.code = &code;
        unwinder.read_page = copy_page;
        unwinder.initial_sp = (u64)__libc_stack_end;
    }
    unwinder.page_generation++;
    copy_count = 0;
    return &unwinder;
}
