#include "core/capture/probes/sites.h"

#include "arch/instructions.h"
#include "core/capture/probes/probes.h"
#include "core/capture/probes/prologue.h"
#include "core/link/notes.h"
#include "core/linux/fs/node.h"
#include "core/memory/heap.h"
#include "core/sched/thread.h"
#include "core/space/user_pages.h"
#include "lib/string.h"

#define INT3 0xcc

struct wanted_probe {
    struct wanted_probe *next;
    u64 offset;
    u32 roles;
    u8 hash[HASH_SIZE];
};

struct site {
    struct site *next;
    const struct wanted_probe *probe;
    u64 address;
    u64 last_hit;
    u8 first_byte; /* as in the file */
    struct prologue prologue;
};

static struct {
    struct wanted_probe *wanted;
    struct site *all;
    struct site *in_registers[SITE_BREAKPOINTS];
    u64 hits, trades;
} sites JOB_STATE;

static struct bytes hash_of(const struct wanted_probe *probe)
{
    return (struct bytes){probe->hash, HASH_SIZE};
}

bool probe_sites_want(const struct probe_message *message)
{
    struct wanted_probe *probe = sites.wanted;

    if (message->role >= PROBE_ROLE_COUNT || message->hash.size != HASH_SIZE)
        return false;
    while (probe &&
           (probe->offset != message->offset || !bytes_equal(hash_of(probe), message->hash)))
        probe = probe->next;
    if (!probe) {
        if (!(probe = heap_alloc(sizeof(*probe))))
            return false;
        *probe = (struct wanted_probe){.next = sites.wanted, .offset = message->offset};
        memcpy(probe->hash, message->hash.data, HASH_SIZE);
        sites.wanted = probe;
    }
    probe->roles |= (u32)BIT(message->role);
    return true;
}

u64 probes_locate(struct bytes hash, u64 offset, u64 start, u64 end)
{
    for_each_area(area, start, end) {
        u64 address = area->start + (offset - area->offset);

        if (area->kind == MAPPING_FILE && area->access & MAPPING_EXECUTE &&
            offset >= area->offset && address >= MAX(start, area->start) &&
            address < MIN(end, area->end) && bytes_equal(node_hash(node_of(area->content)), hash))
            return address;
    }
    return 0;
}

static void load_registers(struct cpu *cpu)
{
    (void)cpu;
    for (unsigned slot = 0; slot < SITE_BREAKPOINTS; slot++)
        breakpoint_set(slot, sites.in_registers[slot] ? sites.in_registers[slot]->address : 0);
}

/* The interrupt also makes each CPU see a byte of code that has just changed. */
static void load_registers_everywhere(void)
{
    struct cpu_set everyone;

    memset(&everyone, 0xff, sizeof(everyone));
    cpus_call(&everyone, load_registers);
}

/* NULL finds a free one. */
static struct site **register_of(const struct site *site)
{
    for (size_t slot = 0; slot < SITE_BREAKPOINTS; slot++) {
        if (sites.in_registers[slot] == site)
            return &sites.in_registers[slot];
    }
    return NULL;
}

static struct site **stalest_register(void)
{
    struct site **stalest = register_of(NULL);

    if (stalest)
        return stalest;
    stalest = sites.in_registers;
    for (size_t slot = 1; slot < SITE_BREAKPOINTS; slot++) {
        if (sites.in_registers[slot]->last_hit < (*stalest)->last_hit)
            stalest = &sites.in_registers[slot];
    }
    return stalest;
}

/* Each site gets its new trap before it loses the old one. */
static bool give_register(struct site *site)
{
    struct site **slot = stalest_register();

    if (*slot && !user_pages_patch((*slot)->address, INT3))
        return false;
    sites.trades += *slot != NULL;
    *slot = site;
    load_registers_everywhere();
    return user_pages_patch(site->address, site->first_byte);
}

static void remove_sites(u64 start, u64 end)
{
    for (struct site **link = &sites.all, *site; (site = *link);) {
        struct site **slot = register_of(site);

        if (site->address < start || site->address >= end) {
            link = &site->next;
            continue;
        }
        if (slot) {
            *slot = NULL;
            load_registers_everywhere();
        }
        *link = site->next;
        heap_free(site);
    }
}

static bool add_site(const struct wanted_probe *probe, u64 address)
{
    const struct area *area = area_at(address);
    struct bytes code = content_piece(area->content, probe->offset);

    /* An int3 in a shared mapping would reach the file. */
    if (area->shared || !code.size || code.data[0] == INT3) {
        run_warn("the function at %#lx cannot be probed, so its calls are not seen", address);
        return true;
    }

    struct site *site = heap_alloc(sizeof(*site));
    if (!site)
        return false;
    *site = (struct site){
        .next = sites.all, .probe = probe, .address = address, .first_byte = code.data[0]};
    sites.all = site;
    /* PT would miss an instruction that the kernel carried out. */
    if (!(probe->roles & BIT(PROBE_SNAPSHOT)))
        site->prologue = prologue_decode(code);
    return !site->prologue.length && register_of(NULL) ? give_register(site)
                                                       : user_pages_patch(address, INT3);
}

bool probe_sites_update(u64 start, u64 end)
{
    remove_sites(start, end);
    for (const struct wanted_probe *probe = sites.wanted; probe; probe = probe->next) {
        for (u64 at = start; (at = probes_locate(hash_of(probe), probe->offset, at, end)); at++) {
            if (!add_site(probe, at))
                return false;
        }
    }
    return true;
}

static struct site *site_at(u64 address)
{
    struct site *site = sites.all;

    while (site && site->address != address)
        site = site->next;
    return site;
}

u32 probe_sites_roles(u64 address)
{
    const struct site *site = site_at(address);

    return site ? site->probe->roles : 0;
}

void probe_sites_pass(struct trap_frame *frame)
{
    struct site *site = site_at(frame->rip);

    if (site && prologue_perform(site->prologue, frame))
        return;
    frame->rflags |= FLAGS_RESUME;
    if (!site)
        return;
    site->last_hit = ++sites.hits;
    if (!register_of(site) && !give_register(site))
        thread_fail(refuse_for_memory("a probe"));
}

u64 probe_sites_trade_count(void)
{
    return sites.trades;
}

void probe_sites_release(void)
{
    while (sites.wanted) {
        struct wanted_probe *probe = sites.wanted;

        sites.wanted = probe->next;
        heap_free(probe);
    }
}
