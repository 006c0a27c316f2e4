#include "lib/unwind/lookup.h"

#include "lib/string.h"

#define ENTRY_CODE_SIZE    128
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

void unwind_fetch_rule(const struct unwind_code *code, u64 after, struct unwind_cached_rule *entry)
{
    static const struct unwind_rule no_rule = {.kind = UNWIND_RULE_NONE};
    const u64 address = after - 1;
    const struct unwind_mapping *mapping = unwind_mapping_at(code, address);
    const struct unwind_rule *rule = NULL;

    if (mapping && mapping->table)
        rule = unwind_table_find(mapping->table, address - mapping->start + mapping->file_offset);
    if (mapping && !rule)
        rule = &no_rule;

    const struct unwind_shortcut shortcut = (rule ? rule : &no_rule)->shortcut;
    const u32 size = shortcut.cfa_offset, bp_depth = (u32)-shortcut.bp_offset;
    bool is_fixed = shortcut.base == UNWIND_SHORTCUT_FROM_SP && bp_depth <= size;

    *entry = (struct unwind_cached_rule){
        .after = after,
        .generation = code->generation,
        .rule = rule,
        .frame_size = is_fixed ? size : UNWIND_NO_FIXED_SIZE,
        .bp_offset = shortcut.bp_offset,
        .has_record =
            shortcut.base == UNWIND_SHORTCUT_FROM_BP && size == RECORD_SIZE && bp_depth == size,
    };
}

static bool is_entry_code(const struct unwind_code *code, u64 ip)
{
    return ip - code->program_entry < ENTRY_CODE_SIZE || ip - code->loader_entry < ENTRY_CODE_SIZE;
}

bool unwind_is_entry(const struct unwinder *unwinder, const struct unwind_rule *rule, u64 ip,
                     u64 sp)
{
    switch (rule->kind) {
    case UNWIND_RULE_TASK_ENTRY:
        return true;
    case UNWIND_RULE_THREAD_ENTRY:
        return unwind_is_at_top(unwinder, sp, UNWIND_ENTRY_PUSHED_SIZE);
    case UNWIND_RULE_NONE:
        /* The loader's start and musl's have no rule; nor has glibc's clone(), just after it. */
        return unwind_is_at_top(unwinder, sp,
                                is_entry_code(unwinder->code, ip) ? UNWIND_ENTRY_PUSHED_SIZE
                                                                  : THREAD_PUSHED_SIZE);
    default:
        return false;
    }
}
