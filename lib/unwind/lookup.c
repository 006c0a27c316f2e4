#include "lib/unwind/lookup.h"

#include "lib/string.h"

/* Entry code pops a few words, aligns the stack and pushes a few arguments before it calls. */
#define ENTRY_CODE_SIZE    128
#define ENTRY_POPPED_SIZE  32
#define ENTRY_PUSHED_SIZE  256
#define THREAD_PUSHED_SIZE 8

const u8 *unwind_fetch_page(struct unwinder *unwinder, u64 page)
{
    const u8 *data = unwinder->read_page(unwinder->code->memory, page);

    /* An absent page may appear within a generation, so only present ones are remembered. */
    if (data)
        *unwind_page_slot(unwinder, page) =
            (struct unwind_cached_page){page, unwinder->page_generation, data, 0};
    return data;
}

bool unwind_read(struct unwinder *unwinder, u64 address, void *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        u64 offset = (address + done) % UNWIND_PAGE_SIZE;
        size_t part = MIN(size - done, UNWIND_PAGE_SIZE - offset);
        const u8 *data = unwind_page(unwinder, address + done - offset);

        if (!data)
            return false;
        memcpy((u8 *)to + done, data + offset, part);
        done += part;
    }
    return true;
}

const struct unwind_mapping *unwind_mapping_at(const struct unwind_code *code, u64 address)
{
    size_t low = 0, high = code->mapping_count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (address < code->mappings[middle].start)
            high = middle;
        else if (address >= code->mappings[middle].end)
            low = middle + 1;
        else
            return &code->mappings[middle];
    }
    return NULL;
}

void unwind_fetch_rule(const struct unwind_code *code, u64 address,
                       struct unwind_cached_rule *entry)
{
    static const struct unwind_rule no_rule = {.kind = UNWIND_RULE_NONE};
    const struct unwind_mapping *mapping = unwind_mapping_at(code, address);
    const struct unwind_rule *rule = NULL;

    if (mapping && mapping->table)
        rule = unwind_table_find(mapping->table, address - mapping->start + mapping->file_offset);
    if (mapping && !rule)
        rule = &no_rule;
    *entry = (struct unwind_cached_rule){address, code->generation, rule,
                                         (rule ? rule : &no_rule)->shortcut};
}

static bool is_entry_code(const struct unwind_code *code, u64 ip)
{
    return ip - code->program_entry < ENTRY_CODE_SIZE || ip - code->loader_entry < ENTRY_CODE_SIZE;
}

static bool is_at_top_of_stack(const struct unwinder *unwinder, u64 sp, u64 pushed_size)
{
    return unwinder->initial_sp + ENTRY_POPPED_SIZE - sp <= ENTRY_POPPED_SIZE + pushed_size;
}

bool unwind_is_entry(const struct unwinder *unwinder, const struct unwind_rule *rule, u64 ip,
                     u64 sp)
{
    switch (rule->kind) {
    case UNWIND_RULE_TASK_ENTRY:
        return true;
    case UNWIND_RULE_THREAD_ENTRY:
        return is_at_top_of_stack(unwinder, sp, ENTRY_PUSHED_SIZE);
    case UNWIND_RULE_NONE:
        /* The loader's start and musl's have no rule; nor has glibc's clone(), just after it. */
        return is_at_top_of_stack(unwinder, sp,
                                  is_entry_code(unwinder->code, ip) ? ENTRY_PUSHED_SIZE
                                                                    : THREAD_PUSHED_SIZE);
    default:
        return false;
    }
}
