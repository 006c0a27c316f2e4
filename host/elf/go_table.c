#include "host/elf/go_table.h"

#include "host/elf/cfi/numbers.h"
#include "host/elf/go_format.h"

/* After the record come the offsets of its tables of values, and then those of its data. */
#define TABLE_OF_INLINED_CALLS 2
#define DATA_OF_INLINED_CALLS  3
#define NO_OFFSET              UINT32_MAX

/* Words of the runtime's moduledata, which starts with the table's address. */
#define MODULE_NAMES 1
#define MODULE_TEXT  22

/* What moved between versions. */
struct go_layout {
    u8 record_size; /* its last byte counts the function's data */
    u8 call_size, call_name, call_site;
    u8 module_data;
};

static const struct go_layout go_1_18 = {
    .record_size = 40, .call_size = 20, .call_name = 12, .call_site = 16, .module_data = 38};
static const struct go_layout go_1_20 = {
    .record_size = 44, .call_size = 16, .call_name = 4, .call_site = 8, .module_data = 40};

struct go_table {
    struct bytes bytes;
    struct go_header header;
    const struct go_layout *layout;
    struct bytes data; /* that of all functions; empty if it was not found */
};

struct go_function {
    u64 start, end;
    u64 record; /* its offset */
};

/* A word as the loader leaves it, since lld writes nothing where a relocation will. */
static u64 pointer_at(struct elf_file *file, u64 address)
{
    struct bytes relocations = elf_file_section_bytes(file, ".rela.dyn");
    u64 stored = number_at(elf_file_bytes_at(file, address), 0, sizeof(u64));
    Elf64_Rela entry;

    for (size_t at = 0; !stored && at + sizeof(entry) <= relocations.size; at += sizeof(entry)) {
        memcpy(&entry, relocations.data + at, sizeof(entry));
        if (entry.r_offset == address)
            return (u64)entry.r_addend;
    }
    return stored;
}

/* The runtime's description of the program has no symbol left, but it points to the table. */
static u64 find_module(struct elf_file *file, u64 table, u64 names)
{
    static const char *const homes[] = {".go.module", ".noptrdata"};
    struct bytes relocations = elf_file_section_bytes(file, ".rela.dyn");
    Elf64_Rela entry;
    GElf_Shdr home;

    for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
        struct bytes data = elf_file_bytes_of(file, elf_file_section(file, homes[i], &home));

        for (size_t at = 0; at < data.size; at += sizeof(u64)) {
            if (number_at(data, at, sizeof(u64)) == table &&
                number_at(data, at + MODULE_NAMES * sizeof(u64), sizeof(u64)) == table + names)
                return home.sh_addr + at;
        }
    }
    for (size_t at = 0; at + sizeof(entry) <= relocations.size; at += sizeof(entry)) {
        memcpy(&entry, relocations.data + at, sizeof(entry));
        if ((u64)entry.r_addend == table)
            return entry.r_offset;
    }
    return 0;
}

static u64 find_table(struct elf_file *file)
{
    GElf_Shdr header;

    if (elf_file_section(file, ".gopclntab", &header) ||
        elf_file_section(file, ".data.rel.ro.gopclntab", &header))
        return header.sh_addr;
    if (!elf_file_section(file, ".go.buildinfo", &header))
        return 0;

    struct bytes data = elf_file_bytes_of(file, elf_file_section(file, ".data.rel.ro", &header));
    struct bytes table = go_table_within(data, &(struct go_header){0});

    return table.size ? header.sh_addr + data.size - table.size : 0;
}

static const struct go_table *table_of(struct elf_file *file)
{
    u64 address = file->go_tried ? 0 : find_table(file);

    file->go_tried = true;
    if (!address)
        return file->go;

    struct bytes bytes = elf_file_bytes_at(file, address);
    struct go_header found;

    if (!go_read_header(bytes, &found)) {
        if (!elf_file_has_dwarf(file))
            elf_file_complain(file, "its Go table is damaged, or not that of Go 1.18 or later");
        return NULL;
    }

    struct go_table *table = file->go = pool_alloc(&file->pool, sizeof(*table));
    struct go_header *header = &table->header;

    *table = (struct go_table){.bytes = bytes,
                               .header = found,
                               .layout = found.magic == MAGIC_GO_1_18 ? &go_1_18 : &go_1_20};
    header->function_count = MIN(header->function_count, bytes.size / table->layout->record_size);

    u64 module = find_module(file, address, header->names);
    if (module) {
        header->text_address = pointer_at(file, module + MODULE_TEXT * sizeof(u64));
        table->data = elf_file_bytes_at(
            file, pointer_at(file, module + table->layout->module_data * sizeof(u64)));
    }
    return table;
}

struct bytes go_table_bytes(struct elf_file *file, u64 *text_address)
{
    const struct go_table *table = table_of(file);

    *text_address = table ? table->header.text_address : 0;
    return table ? table->bytes : (struct bytes){0};
}

static u64 word(const struct go_table *table, u64 offset)
{
    return number_at(table->bytes, offset, sizeof(u32));
}

static const char *text_at(const struct go_table *table, u64 offset)
{
    struct reader in = reader_at(table->bytes, offset);

    return !in.failed && memchr(in.next, '\0', (size_t)(in.end - in.next)) ? (const char *)in.next
                                                                           : "";
}

/* The index has each function's start and the offset of its record; the last end follows them. */
static struct go_function function_of(const struct go_table *table, u64 number)
{
    const struct go_header *header = &table->header;
    u64 entry = header->functions + number * 2 * sizeof(u32);

    return (struct go_function){
        .start = header->text_address + word(table, entry),
        .record = header->functions + word(table, entry + sizeof(u32)),
        .end = header->text_address + word(table, entry + 2 * sizeof(u32)),
    };
}

static bool find_function(const struct go_table *table, u64 address, struct go_function *function)
{
    for (u64 low = 0, high = table->header.function_count; low < high;) {
        u64 middle = low + (high - low) / 2;

        *function = function_of(table, middle);
        if (address < function->start)
            high = middle;
        else if (address >= function->end)
            low = middle + 1;
        else
            return true;
    }
    return false;
}

/* A table of values is pairs of a change and a length of code. The value starts at -1. */
struct values {
    struct reader in;
    u64 end; /* of the code that has the value */
    u32 value;
};

static struct values values_of(const struct go_table *table, const struct go_function *function,
                               u64 member)
{
    u64 offset = word(table, function->record + member);

    return (struct values){
        .in = reader_at(table->bytes, offset ? table->header.value_tables + offset : UINT64_MAX),
        .end = function->start,
        .value = UINT32_MAX,
    };
}

/* Only forwards. False past the table's end. */
static bool seek(struct values *values, const struct go_function *function, u64 address)
{
    while (values->end <= address) {
        u64 change = get_difference(&values->in);

        if (values->in.failed || (!change && values->end != function->start))
            return false;
        values->value += (u32)change;
        values->end += get_number(&values->in);
    }
    return true;
}

/* NO_OFFSET where there is none. */
static u32 value_at(const struct go_table *table, const struct go_function *function, u64 member,
                    u64 address)
{
    struct values values = values_of(table, function, member);

    return seek(&values, function, address) ? values.value : NO_OFFSET;
}

static struct source_line line_of(const struct go_table *table, const struct go_function *function,
                                  u32 file, u32 line)
{
    u64 number = word(table, function->record + FUNCTION_FIRST_FILE) + file;
    u64 name = word(table, table->header.units + number * sizeof(u32));

    if (file == NO_OFFSET || line == NO_OFFSET)
        return (struct source_line){"", "", 0};
    return (struct source_line){"", text_at(table, table->header.files + name), line};
}

static u64 member_for_calls(const struct go_table *table)
{
    return table->layout->record_size + TABLE_OF_INLINED_CALLS * sizeof(u32);
}

/* The record of the innermost inlined call at `address`; or empty. */
static struct bytes call_at(const struct go_table *table, const struct go_function *function,
                            u64 address)
{
    const struct go_layout *layout = table->layout;
    u64 tables = word(table, function->record + FUNCTION_TABLE_COUNT);
    u64 end = function->record + layout->record_size;

    if (tables <= TABLE_OF_INLINED_CALLS ||
        number_at(table->bytes, end - 1, 1) <= DATA_OF_INLINED_CALLS)
        return (struct bytes){0};

    u64 calls = word(table, end + (tables + DATA_OF_INLINED_CALLS) * sizeof(u32));
    u64 number = value_at(table, function, member_for_calls(table), address);
    u64 offset = calls + number * layout->call_size;

    if (calls == NO_OFFSET || number == NO_OFFSET || offset + layout->call_size > table->data.size)
        return (struct bytes){0};
    return (struct bytes){table->data.data + offset, layout->call_size};
}

/* The index counts the padding after a function too. */
static u64 size_of_code(const struct go_table *table, const struct go_function *function)
{
    struct values sizes = values_of(table, function, FUNCTION_SP_DELTAS);

    seek(&sizes, function, function->end - 1);
    if (sizes.end <= function->start || sizes.end > function->end)
        return function->end - function->start;
    return sizes.end - function->start;
}

void go_read_functions(struct elf_file *file, symbol_table *functions)
{
    const struct go_table *table = table_of(file);

    for (u64 i = 0; table && i < table->header.function_count; i++) {
        struct go_function function = function_of(table, i);
        u64 name = table->header.names + word(table, function.record + FUNCTION_NAME);

        if (function.start < function.end)
            *array_push(functions) = (struct symbol){function.start, size_of_code(table, &function),
                                                     text_at(table, name)};
    }
}

size_t go_lines_at(struct elf_file *file, u64 address, struct source_line lines[MAX_INLINE_DEPTH])
{
    const struct go_table *table = table_of(file);
    struct go_function function;

    if (!table || !find_function(table, address, &function))
        return 0;
    for (size_t last = 0;; last++) {
        struct bytes call = call_at(table, &function, address);

        lines[last] = line_of(table, &function, value_at(table, &function, FUNCTION_FILES, address),
                              value_at(table, &function, FUNCTION_LINES, address));
        if (!call.size || last + 1 == MAX_INLINE_DEPTH)
            return last + 1;

        /* Each call names an instruction of its caller's that has the line of the call. */
        lines[last].inlined = text_at(
            table, table->header.names + number_at(call, table->layout->call_name, sizeof(u32)));
        address = function.start + number_at(call, table->layout->call_site, sizeof(u32));
    }
}

static void add_rows(const struct go_table *table, struct go_function function,
                     struct source_table *rows)
{
    struct values files = values_of(table, &function, FUNCTION_FILES);
    struct values lines = values_of(table, &function, FUNCTION_LINES);

    for (u64 at = function.start;
         at < function.end && seek(&files, &function, at) && seek(&lines, &function, at);) {
        struct source_line line = line_of(table, &function, files.value, lines.value);
        u64 end = MIN(files.end, lines.end);

        source_add_row(rows, at, end, &line);
        at = end;
    }
}

void go_read_rows_of(struct elf_file *file, u64 address, struct source_table *rows)
{
    const struct go_table *table = table_of(file);
    struct go_function function;

    if (table && find_function(table, address, &function))
        add_rows(table, function, rows);
}

void go_read_rows(struct elf_file *file, struct source_table *rows)
{
    const struct go_table *table = table_of(file);

    for (u64 i = 0; table && i < table->header.function_count; i++)
        add_rows(table, function_of(table, i), rows);
}

void go_read_edges(struct elf_file *file, u64 address, address_list *edges)
{
    const struct go_table *table = table_of(file);
    struct go_function function;

    if (!table || !find_function(table, address, &function))
        return;

    struct values calls = values_of(table, &function, member_for_calls(table));
    while (calls.end < function.end && seek(&calls, &function, calls.end))
        *array_push(edges) = calls.end;
    *array_push(edges) = function.start;
}
