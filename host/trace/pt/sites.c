#include "host/trace/pt/sites.h"

#include <string.h>

static enum function_role role_of(const char *name)
{
    if (strstr(name, "setjmp"))
        return ROLE_SETJMP;
    if (!strcmp(name, "_Unwind_Resume") || !strcmp(name, "_Unwind_Resume@plt"))
        return ROLE_RESUME_UNWINDING;
    return ROLE_NONE;
}

static u64 address_in_object(const struct site *site)
{
    return site->address - site->range->start + site->range->object_address;
}

void site_fill(struct sites *sites, struct site *site, u64 address)
{
    const struct code_range *range = code_range_at(sites->image, address);
    const struct symbol *symbol = code_symbol_at(range, address);

    *site = (struct site){.address = address, .image = sites->image, .range = range};
    site->function = range ? object_function(range->object, address_in_object(site))
                           : place_function(trace_unknown_place(sites->trace));
    if (range && symbol) {
        site->function_start = address - (address_in_object(site) - symbol->start);
        site->function_end = site->function_start + symbol->size;
    }
    if (site_is_entry(site))
        site->role = role_of(site->function->name);
}

const struct place *site_place(struct sites *sites, struct site *site)
{
    if (!site->place)
        site->place = site->range ? object_place(site->range->object, address_in_object(site))
                                  : trace_unknown_place(sites->trace);
    return site->place;
}

static bool code_is(const struct site *site, const u8 *code, size_t size)
{
    u64 offset = site->address - site->range->start;

    return site->range->size - offset >= size && !memcmp(site->range->bytes + offset, code, size);
}

bool site_ends_signal(const struct site *site)
{
    static const u8 by_rax[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05}; /* mov; syscall */
    static const u8 by_eax[] = {0xb8, 15, 0, 0, 0, 0x0f, 0x05};

    return site->range &&
           (code_is(site, by_rax, sizeof(by_rax)) || code_is(site, by_eax, sizeof(by_eax)));
}
