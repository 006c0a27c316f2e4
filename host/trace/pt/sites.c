#include "host/trace/pt/sites.h"

#include <string.h>

#define CALL      0xe8
#define CALL_SIZE 5

static enum site_role role_of_function(const char *name)
{
    if (strstr(name, "setjmp"))
        return ROLE_SETJMP;
    if (!strcmp(name, "_Unwind_Resume") || !strcmp(name, "_Unwind_Resume@plt"))
        return ROLE_RESUME_UNWINDING;
    return ROLE_NONE;
}

static bool code_is(const struct code_range *range, u64 address, const u8 *code, size_t size)
{
    u64 offset = address - range->start;

    return offset < range->size && range->size - offset >= size &&
           !memcmp(range->bytes + offset, code, size);
}

/* mov %REGISTER,(%rsp); ret. The register is in REX.R and in the middle of the third byte. */
static bool replaces_return_address(const struct code_range *range, u64 address)
{
    static const u8 from_rax[] = {0x48, 0x89, 0x04, 0x24, 0xc3};
    u64 offset = address - range->start;
    u8 code[sizeof(from_rax)];

    if (offset >= range->size || range->size - offset < sizeof(code))
        return false;
    memcpy(code, range->bytes + offset, sizeof(code));
    code[0] &= (u8)~0x04;
    code[2] &= (u8)~0x38;
    return !memcmp(code, from_rax, sizeof(code));
}

static bool is_retpoline_tail(const struct code_range *range, u64 address)
{
    static const u8 drop[] = {0x48, 0x8d, 0x64, 0x24, 8, 0xc3}; /* lea 8(%rsp),%rsp; ret */

    return replaces_return_address(range, address) || code_is(range, address, drop, sizeof(drop));
}

/* By their code, since compilers inline them and strip takes their names. */
static enum site_role role_in_retpoline(const struct code_range *range, u64 address)
{
    const u8 *code = range->bytes + (address - range->start);
    s32 distance;

    if (range->size - (address - range->start) < CALL_SIZE || *code != CALL)
        return is_retpoline_tail(range, address) ? ROLE_RETPOLINE_TAIL : ROLE_NONE;
    memcpy(&distance, code + 1, sizeof(distance));
    return is_retpoline_tail(range, address + CALL_SIZE + (u64)distance) ? ROLE_RETPOLINE
                                                                         : ROLE_NONE;
}

static u64 address_in_object(const struct site *site)
{
    return site->address - site->range->start + site->range->object_address;
}

void site_fill(struct sites *sites, struct site *site, u64 address)
{
    const struct code_range *range = code_range_at(sites->image, address);
    const struct symbol *symbol = code_symbol_at(range, address);

    *site = (struct site){.address = address,
                          .image = code_is_from_file(range) ? sites->image->files : sites->image,
                          .range = range};
    site->function = range ? object_function(range->object, address_in_object(site))
                           : place_function(trace_unknown_place(sites->trace));
    if (range && symbol) {
        site->function_start = address - (address_in_object(site) - symbol->start);
        site->function_end = site->function_start + symbol->size;
    }
    if (site_is_entry(site))
        site->role = role_of_function(site->function->name);
    else if (range)
        site->role = role_in_retpoline(range, address);
}

const struct place *site_place(struct sites *sites, struct site *site)
{
    if (!site->place)
        site->place = site->range ? object_place(site->range->object, address_in_object(site))
                                  : trace_unknown_place(sites->trace);
    return site->place;
}

bool site_ends_signal(const struct site *site)
{
    static const u8 by_rax[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05}; /* mov; syscall */
    static const u8 by_eax[] = {0xb8, 15, 0, 0, 0, 0x0f, 0x05};

    return site->range && (code_is(site->range, site->address, by_rax, sizeof(by_rax)) ||
                           code_is(site->range, site->address, by_eax, sizeof(by_eax)));
}
