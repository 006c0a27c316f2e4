#include "core/capture/probes/sites.h"

#include "arch/instructions.h"
#include "core/capture/probes/probes.h"
#include "core/link/notes.h"
#include "core/memory/heap.h"
#include "core/sched/thread.h"
#include "core/space/tlb.h"
#include "core/space/user_pages.h"
#include "lib/string.h"

#define INT3 0xcc

/* PT and the counters would miss an instruction that the kernel carried out. */
#define ROLES_THAT_RUN_IN_PLACE                                                                    \
    (BIT(PROBE_SNAPSHOT) | BIT(PROBE_SLOW_RETURN) | BIT(PROBE_REGION) | BIT(PROBE_SETJMP) |        \
     BIT(PROBE_SET_LANDING))

static struct probe *wanted JOB_STATE;
static u64 hit_count JOB_STATE, trade_count JOB_STATE;

static struct bytes hash_of(const struct probe *probe)
{
    return (struct bytes){probe->hash, HASH_SIZE};
}

/* Finds or adds it. NULL if there is no memory. */
static struct probe *wanted_at(struct bytes hash, u64 offset)
{
    struct probe *probe = wanted;

    while (probe && (probe->offset != offset || !bytes_equal(hash_of(probe), hash)))
        probe = probe->next;
    if (probe)
        return probe;
    probe = heap_alloc(sizeof(*probe));
    if (!probe)
        return NULL;
    *probe = (struct probe){.next = wanted, .offset = offset};
    memcpy(probe->hash, hash.data, HASH_SIZE);
    wanted = probe;
    return probe;
}

struct probe *probe_sites_want(const struct probe_message *message)
{
    if (message->role >= PROBE_ROLE_COUNT || message->hash.size != HASH_SIZE)
        return NULL;

    struct probe *probe = wanted_at(message->hash, message->offset);
    if (probe)
        probe->roles |= (u32)BIT(message->role);
    return probe;
}

u64 probes_locate(const struct space *space, struct bytes hash, u64 offset, u64 start, u64 end)
{
    for_each_area(area, &space->areas, start, end) {
        u64 address = area->start + (offset - area->offset);

        if (area->kind == MAPPING_FILE && area->access & MAPPING_EXECUTE &&
            offset >= area->offset && address >= MAX(start, area->start) &&
            address < MIN(end, area->end) && bytes_equal(content_hash(area->content), hash))
            return address;
    }
    return 0;
}

void probe_sites_load(struct cpu *cpu)
{
    const struct probe_sites *sites = cpu->space->probe_sites;

    for (unsigned slot = 0; slot < SITE_BREAKPOINTS; slot++)
        breakpoint_set(slot,
                       sites && sites->in_registers[slot] ? sites->in_registers[slot]->address : 0);
}

/* NULL finds a free one. */
static struct site **register_of(struct probe_sites *sites, const struct site *site)
{
    for (size_t slot = 0; slot < SITE_BREAKPOINTS; slot++) {
        if (sites->in_registers[slot] == site)
            return &sites->in_registers[slot];
    }
    return NULL;
}

static struct site **stalest_register(struct probe_sites *sites)
{
    struct site **stalest = register_of(sites, NULL);

    if (stalest)
        return stalest;
    stalest = sites->in_registers;
    for (size_t slot = 1; slot < SITE_BREAKPOINTS; slot++) {
        if (sites->in_registers[slot]->last_hit < (*stalest)->last_hit)
            stalest = &sites->in_registers[slot];
    }
    return stalest;
}

/* Each site gets its new trap before it loses the old one. */
static bool give_register(struct space *space, struct site *site)
{
    struct site **slot = stalest_register(space->probe_sites);

    if (*slot && !user_pages_patch(space, (*slot)->address, INT3))
        return false;
    trade_count += *slot != NULL;
    *slot = site;
    space_call(space, probe_sites_load); /* which also makes each CPU see the changed byte */
    return user_pages_patch(space, site->address, site->first_byte);
}

static void remove_from_bucket(struct space *space, struct site **link, u64 start, u64 end)
{
    while (*link) {
        struct site *site = *link;

        if (site->address < start || site->address >= end) {
            link = &site->next;
            continue;
        }

        struct site **slot = register_of(space->probe_sites, site);
        if (slot) {
            *slot = NULL;
            space_call(space, probe_sites_load);
        }
        *link = site->next;
        heap_free(site);
    }
}

static void remove_sites(struct space *space, u64 start, u64 end)
{
    for (size_t i = 0; i < ARRAY_SIZE(space->probe_sites->buckets); i++)
        remove_from_bucket(space, &space->probe_sites->buckets[i], start, end);
}

static struct site *keep_site(struct probe_sites *sites, struct site site)
{
    struct site *kept = heap_alloc(sizeof(*kept));

    if (!kept)
        return NULL;
    *kept = site;
    kept->next = *probe_sites_bucket(sites, site.address);
    *probe_sites_bucket(sites, site.address) = kept;
    return kept;
}

static bool add_site(struct space *space, const struct probe *probe, u64 address)
{
    const struct area *area = area_at(&space->areas, address);
    struct bytes code = content_piece(area->content, probe->offset);

    /* An int3 in a shared mapping would reach the file. */
    if (area->shared || !code.size || code.data[0] == INT3) {
        run_warn("the function at %#lx cannot be probed, so its calls are not seen", address);
        return true;
    }

    struct site *site =
        keep_site(space->probe_sites,
                  (struct site){.probe = probe, .address = address, .first_byte = code.data[0]});
    if (!site)
        return false;
    if (probe->roles && !(probe->roles & ROLES_THAT_RUN_IN_PLACE))
        site->prologue = prologue_decode(code);
    if (!site->prologue.length && register_of(space->probe_sites, NULL))
        return give_register(space, site);
    return user_pages_patch(space, address, INT3);
}

static bool equip(struct space *space)
{
    if (!space->probe_sites)
        space->probe_sites = heap_alloc(sizeof(*space->probe_sites));
    return space->probe_sites != NULL;
}

bool probe_sites_update(struct space *space, u64 start, u64 end)
{
    if (!equip(space))
        return false;
    remove_sites(space, start, end);
    for (const struct probe *probe = wanted; probe; probe = probe->next) {
        u64 at = probes_locate(space, hash_of(probe), probe->offset, start, end);

        for (; at; at = probes_locate(space, hash_of(probe), probe->offset, at + 1, end)) {
            if (!add_site(space, probe, at))
                return false;
        }
    }
    return true;
}

static bool copy_bucket(struct space *copy, const struct space *original, const struct site *site)
{
    for (; site; site = site->next) {
        if (!area_at(&copy->areas, site->address))
            continue;

        struct site *kept = keep_site(copy->probe_sites, *site);
        if (!kept)
            return false;
        if (register_of(original->probe_sites, site))
            *register_of(copy->probe_sites, NULL) = kept;
    }
    return true;
}

bool probe_sites_fork(struct space *copy, const struct space *original)
{
    if (!original->probe_sites)
        return true;

    bool fits = equip(copy);
    for (size_t i = 0; fits && i < ARRAY_SIZE(original->probe_sites->buckets); i++)
        fits = copy_bucket(copy, original, original->probe_sites->buckets[i]);
    return fits;
}

void probe_sites_free(struct space *space)
{
    if (space->probe_sites)
        remove_sites(space, 0, USER_END);
    heap_free(space->probe_sites);
    space->probe_sites = NULL;
}

bool probe_sites_watch(u64 address)
{
    struct space *space = this_space();
    const struct area *area = probe_site_at(address) ? NULL : area_at(&space->areas, address);

    /* Code that can be written may not be what its file holds. */
    if (!area || area->kind != MAPPING_FILE || area->shared || !content_hash(area->content).size ||
        (area->access & (MAPPING_EXECUTE | MAPPING_WRITE)) != MAPPING_EXECUTE)
        return true;

    const struct probe *probe =
        wanted_at(content_hash(area->content), area->offset + (address - area->start));
    return probe && equip(space) && add_site(space, probe, address);
}

void probe_sites_run_in_place(struct site *site)
{
    site->last_hit = ++hit_count;
    if (!register_of(this_space()->probe_sites, site) && !give_register(this_space(), site))
        thread_fail(refuse_for_memory("a probe"));
}

u64 probe_sites_trade_count(void)
{
    return trade_count;
}

void probe_sites_release(void)
{
    while (wanted) {
        struct probe *probe = wanted;

        wanted = probe->next;
        heap_free(probe);
    }
}
