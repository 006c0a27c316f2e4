#include "host/vpmu/model/memory.h"

#include <pthread.h>
#include <sys/mman.h>

#include "host/vpmu/cpu.h"
#include "host/vpmu/model/node_cache.h"
#include "host/vpmu/options.h"
#include "host/vpmu/report.h"

#define LINES(kibibytes) (1024 * (kibibytes) >> LINE_SHIFT)

/*
 * Coherence without messages: each line has a version, which is part of its tag in every cache.
 * A CPU that takes a line to write it moves the version on, and every other copy stops matching.
 */
#define STATE_OWNER   BITS(9, 0)
#define STATE_WRITTEN BIT(10) /* and the owner's is the only copy */
#define STATE_VERSION BITS(31, 11)
#define TAG_VERSION   BITS(62, 42)
#define TAG_PRESENT   BIT(63)

#define STATE_COUNT BIT(28) /* lines 16 GiB apart share one */

/* QEMU's q35 machine. */
#define DEVICES_START     UINT64_C(0xe0000000)
#define HIGH_RAM_START    BIT(32)
#define RAM_THAT_IS_SPLIT UINT64_C(0xb0000000)
#define LOW_RAM_IF_SPLIT  BIT(31)

static u32 *line_states;
static struct node_cache *node_caches;
static struct private_caches *all_caches;

static void create_everything(void)
{
    line_states = mmap(NULL, STATE_COUNT * sizeof(*line_states), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (line_states == MAP_FAILED)
        give_up("out of address space for the cache model");
    node_caches = allocate(options.node_count, sizeof(*node_caches));
    all_caches = allocate(cpu_count, sizeof(*all_caches));
    for (unsigned i = 0; i < cpu_count; i++) {
        struct private_caches *caches = &all_caches[i];

        caches->cpu_index = i;
        caches->node = options.cpu_nodes[i];
        cache_init(&caches->instructions, LINES(32), LINES(32) / L1_SETS);
        cache_init(&caches->data, LINES(32), LINES(32) / L1_SETS);
        cache_init(&caches->second_level, LINES(256), 8);
    }
}

struct private_caches *memory_create_caches(unsigned cpu_index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, create_everything);
    return &all_caches[cpu_index];
}

unsigned memory_latency(enum data_source source)
{
    static const u16 cycles[] = {
        [FROM_L1] = 0,
        [FROM_L2] = 10,
        [FROM_L3] = 40,
        [FROM_PEER] = 70,
        [FROM_REMOTE_PEER] = 250,
        [FROM_DRAM] = 200,
        [FROM_REMOTE_DRAM] = 350,
        [FROM_DEVICE] = 400,
    };

    return cycles[source];
}

static unsigned node_of(u64 physical)
{
    u64 ram = options.ram_bytes;

    if (options.node_count == 1)
        return 0;
    if (physical >= HIGH_RAM_START)
        physical -= HIGH_RAM_START - (ram >= RAM_THAT_IS_SPLIT ? LOW_RAM_IF_SPLIT : ram);
    return (unsigned)lesser(physical / (ram / options.node_count), options.node_count - 1);
}

static u64 tag_of(u64 line, u64 state)
{
    return line | as_field(field_of(state, STATE_VERSION), TAG_VERSION) | TAG_PRESENT;
}

OUT_OF_LINE static enum data_source look_beyond_l2(struct private_caches *caches, u64 line,
                                                   u64 state)
{
    const struct private_caches *owner = &all_caches[field_of(state, STATE_OWNER)];
    u64 tag = tag_of(line, state);
    bool in_l3 = node_cache_touch(&node_caches[caches->node], tag);

    if (state & STATE_WRITTEN && owner != caches && cache_holds(&owner->second_level, tag))
        return owner->node == caches->node ? FROM_PEER : FROM_REMOTE_PEER;
    if (in_l3)
        return FROM_L3;
    return node_of(line << LINE_SHIFT) == caches->node ? FROM_DRAM : FROM_REMOTE_DRAM;
}

static enum data_source look_up(struct private_caches *caches, struct cache *first_level, u64 line,
                                u64 state)
{
    if (cache_touch(first_level, tag_of(line, state)))
        return FROM_L1;
    return cache_touch(&caches->second_level, tag_of(line, state))
               ? FROM_L2
               : look_beyond_l2(caches, line, state);
}

enum data_source memory_fetch(struct private_caches *caches, u64 physical)
{
    /* Fetches ignore versions, or code that shares a line with data would never stay cached. */
    return look_up(caches, &caches->instructions, physical >> LINE_SHIFT, 0);
}

OUT_OF_LINE static u64 take_ownership(struct private_caches *caches, u64 line, u64 state)
{
    u64 owned = as_field(field_of(state, STATE_VERSION) + 1, STATE_VERSION) | STATE_WRITTEN |
                as_field(caches->cpu_index, STATE_OWNER);
    u64 tag = tag_of(line, state), new_tag = tag_of(line, owned);

    cache_retag(&caches->data, tag, new_tag);
    cache_retag(&caches->second_level, tag, new_tag);
    node_cache_retag(&node_caches[caches->node], tag, new_tag);
    return owned;
}

enum data_source memory_access(struct private_caches *caches, u64 physical, bool is_store)
{
    if (physical >= DEVICES_START && physical < HIGH_RAM_START)
        return FROM_DEVICE;

    u64 line = physical >> LINE_SHIFT;
    u32 *shared = &line_states[line % STATE_COUNT];
    u64 state = LOAD_SHARED(*shared);
    enum data_source source = look_up(caches, &caches->data, line, state);
    bool is_written = state & STATE_WRITTEN;
    bool is_ours = is_written && field_of(state, STATE_OWNER) == caches->cpu_index;

    if (!is_ours && (is_store || is_written)) {
        state = is_store ? take_ownership(caches, line, state) : state & ~STATE_WRITTEN;
        STORE_SHARED(*shared, (u32)state);
    }
    caches->claim = (struct claim){shared, (u32)state, .covers_stores = is_ours || is_store};
    return source;
}
