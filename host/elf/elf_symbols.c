#include "host/elf/elf_symbols.h"

#include "host/elf/cfi/dwarf.h"
#include "host/elf/debug_files.h"
#include "host/elf/demangle.h"
#include "host/elf/go_table.h"
#include "lib/string.h"

/* Of several names for one address, the highest rank wins. */
enum rank {
    RANK_UNWIND_ENTRY,
    RANK_ENTRY_POINT,
    RANK_OLD_VERSION,
    RANK_LOCAL,
    RANK_EXPORTED,
};

struct candidate {
    struct symbol symbol;
    u64 limit; /* how far it may reach if it has no size */
    enum rank rank;
    bool weak, is_indirect;
};

typedef ARRAY(struct candidate) candidates;

/* By address, and there the name that a programmer would have written first. */
static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *one = first, *other = second;
    const char *name = one->symbol.name, *other_name = other->symbol.name;
    int order = order_of(one->symbol.start, other->symbol.start);

    order = order ? order : order_of(other->rank, one->rank);
    order = order ? order : order_of(strspn(name, "_"), strspn(other_name, "_"));
    order = order ? order : order_of(one->weak, other->weak);
    order = order ? order : order_of(strlen(other_name), strlen(name));
    return order ? order : strcmp(name, other_name);
}

static void add_named(struct elf_file *file, candidates *list, const GElf_Sym *symbol,
                      const char *name, const GElf_Shdr *section)
{
    const char *version = strchr(name, '@');
    struct candidate candidate = {
        .symbol = {symbol->st_value, symbol->st_size, name},
        .limit = section->sh_addr + section->sh_size,
        .rank = GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? RANK_LOCAL : RANK_EXPORTED,
        .weak = GELF_ST_BIND(symbol->st_info) == STB_WEAK,
        .is_indirect = GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC,
    };

    if (version && version != name) {
        candidate.symbol.name =
            pool_string(&file->pool, (struct bytes){(const u8 *)name, (size_t)(version - name)});
        if (version[1] != '@')
            candidate.rank = RANK_OLD_VERSION;
    }
    *array_push(list) = candidate;
}

static void read_table(struct elf_file *file, const char *table_name, candidates *functions,
                       candidates *variables)
{
    GElf_Shdr table, section;
    Elf_Data *data = elf_getdata(elf_file_section(file, table_name, &table), NULL);
    GElf_Sym symbol;

    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, table.sh_link, symbol.st_name);
        int type = GELF_ST_TYPE(symbol.st_info);

        if (!name || !*name || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE ||
            !gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &section))
            continue;

        /* An assembler writes a routine's local labels as "routine.label". */
        bool is_routine = type == STT_NOTYPE && !strchr(name, '.');
        if (section.sh_flags & SHF_EXECINSTR &&
            (type == STT_FUNC || type == STT_GNU_IFUNC || is_routine))
            add_named(file, functions, &symbol, name, &section);
        else if (type == STT_OBJECT && symbol.st_size && section.sh_flags & SHF_ALLOC)
            add_named(file, variables, &symbol, name, &section);
    }
}

static void add_unnamed(void *context, const struct cfi_function *function)
{
    symbol_table *ranges = context;

    *array_push(ranges) = (struct symbol){function->address, function->size, ""};
}

/*
 * Stripped code keeps an .eh_frame entry for each function, which tells where it begins and ends.
 */
static void read_unwind_entries(struct elf_file *file, symbol_table *ranges)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section(file, ".eh_frame", &header), NULL);

    if (data)
        cfi_each_function(
            file->elf,
            (struct cfi_section){.bytes = {data->d_buf, data->d_size}, .address = header.sh_addr},
            true, add_unnamed, ranges);
}

static void add_go_functions(struct elf_file *file, candidates *functions)
{
    symbol_table found = {0};

    go_read_functions(file, &found);
    for (size_t i = 0; i < found.count; i++)
        *array_push(functions) = (struct candidate){.symbol = found.items[i], .rank = RANK_LOCAL};
    free(found.items);
}

static void add_unlisted(struct elf_file *file, const symbol_table *indirect, candidates *functions)
{
    symbol_table found = {0};
    GElf_Ehdr header;
    u64 entry_point = gelf_getehdr(file->elf, &header) ? header.e_entry : 0;

    elf_read_plt(file, indirect, &found);
    read_unwind_entries(file, &found);
    for (size_t i = 0; i < found.count; i++) {
        struct candidate candidate = {.symbol = found.items[i]};

        if (*candidate.symbol.name) {
            candidate.rank = RANK_LOCAL;
        } else if (candidate.symbol.start == entry_point) {
            candidate.rank = RANK_ENTRY_POINT;
            candidate.symbol.name = "_start";
        }
        *array_push(functions) = candidate;
    }
    free(found.items);
}

/* Merges the names of one address into the first, and returns the index after them. */
static size_t merge_aliases(candidates *list, size_t first)
{
    struct symbol *best = &list->items[first].symbol;
    size_t next = first + 1;

    for (; next < list->count && list->items[next].symbol.start == best->start; next++) {
        if (!best->size)
            best->size = list->items[next].symbol.size;
    }
    return next;
}

static void append_clipping(symbol_table *table, struct symbol symbol)
{
    struct symbol *last = table->count ? &table->items[table->count - 1] : NULL;

    /* A signal trampoline's unwind entry starts a byte early, to catch "return address - 1". */
    if (last && !*last->name && last->start + 1 == symbol.start && last->size > 1) {
        last->name = symbol.name;
        return;
    }
    if (last)
        last->size = MIN(last->size, symbol.start - last->start);
    *array_push(table) = symbol;
}

/* Frees the list, which is sorted. */
static void settle(candidates *list, symbol_table *table)
{
    u64 named_until = 0;

    for (size_t i = 0, next; i < list->count; i = next) {
        next = merge_aliases(list, i);

        const struct candidate *best = &list->items[i];
        struct symbol symbol = best->symbol;
        bool is_certain = symbol.size && *symbol.name;

        if (!is_certain && symbol.start < named_until)
            continue;
        if (is_certain)
            named_until = symbol.start + symbol.size;
        if (!symbol.size && best->limit > symbol.start)
            symbol.size = best->limit - symbol.start;
        if (symbol.size)
            append_clipping(table, symbol);
    }
    free(list->items);
}

/* The C library has many aliases, such as __libc_malloc, and each is the same function. */
static bool may_be_twin(const struct candidate *candidate)
{
    const char *name = candidate->symbol.name;

    return candidate->rank >= RANK_LOCAL && !candidate->is_indirect &&
           (name[0] != '_' || is_mangled(name));
}

static void note_other_names(struct elf_file *file, const candidates *list)
{
    const struct candidate *best = NULL;

    for (size_t i = 0; i < list->count; i++) {
        const struct candidate *each = &list->items[i];

        if (!best || best->symbol.start != each->symbol.start) {
            best = each;
        } else if (may_be_twin(best) && may_be_twin(each) &&
                   strcmp(each->symbol.name, best->symbol.name) != 0) {
            other_names *names =
                map_block(&file->other_names, best->symbol.start, 0, sizeof(*names));

            *array_push(names) = each->symbol.name;
        }
    }
}

static symbol_table indirect_among(const candidates *functions)
{
    candidates chosen = {0};
    symbol_table indirect = {0};

    for (size_t i = 0; i < functions->count; i++) {
        if (functions->items[i].is_indirect)
            *array_push(&chosen) = functions->items[i];
    }
    array_sort(&chosen, compare_candidates);
    settle(&chosen, &indirect);
    return indirect;
}

void elf_read_symbols(struct elf_file *file, struct object_tables *tables)
{
    candidates functions = {0}, variables = {0};
    struct elf_file *debug = elf_file_debug(file);

    read_table(file, ".symtab", &functions, &variables);
    if (!functions.count && debug)
        read_table(debug, ".symtab", &functions, &variables);
    if (!functions.count) {
        read_table(file, ".dynsym", &functions, &variables);
        if (debug_file_mini(file))
            read_table(file->mini, ".symtab", &functions, &variables);
        add_go_functions(file, &functions);
    }

    symbol_table indirect = indirect_among(&functions);
    add_unlisted(file, &indirect, &functions);
    free(indirect.items);
    array_sort(&functions, compare_candidates);
    array_sort(&variables, compare_candidates);
    note_other_names(file, &functions);
    settle(&functions, &tables->functions);
    settle(&variables, &tables->variables);
    file->functions = tables->functions;
}
