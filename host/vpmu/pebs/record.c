#include "host/vpmu/pebs/record.h"

#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"
#include "host/vpmu/pebs/rules.h"

#define HEADER_SIZE         BITS(63, 48)
#define LATENCY_INSTRUCTION BITS(15, 0)
#define LATENCY_CACHE       BITS(47, 32)
#define STORE_HIT_L1        BIT(0)

enum {
    REGISTER_COUNT = 16,
    VECTOR_WORDS = 32,
    FIRST_FORMAT_WITH_TSC = 3,
    FIRST_FORMAT_OF_CRESTMONT = 5,
    CODE_ALL_STORES = 0x82d0,
};

/* The codes are in the order of enum data_source. */
struct encoding {
    u8 codes[FROM_DEVICE + 1];
    u16 walked, locked;
};

static const struct encoding haswell = {{1, 3, 4, 7, 9, 0xc, 0xd, 0xf}, BIT(4), BIT(5)};
static const struct encoding skylake = {{1, 3, 4, 7, 0xd, 0xa, 0xb, 0xf}, BIT(4), BIT(5)};
static const struct encoding gracemont = {{1, 3, 4, 6, 9, 0xa, 0xb, 0xf}, BIT(5), BIT(4)};
static const struct encoding crestmont = {{1, 3, 4, 6, 0xd, 0xa, 0xb, 0xf}, BIT(6), BIT(5)};
static const struct encoding lion_cove = {{1, 5, 8, 0xd, 0xf, 0x11, 0x11, 0}, BIT(10), BIT(11)};

struct memory_fields {
    u64 address, source, latency;
};

static const struct encoding *encoding_of(enum core_design design)
{
    if (design == CORE_ATOM)
        return options.profile.pebs_format >= FIRST_FORMAT_OF_CRESTMONT ? &crestmont : &gracemont;
    if (design == CORE_LION_COVE)
        return &lion_cove;
    return design == CORE_HASWELL ? &haswell : &skylake;
}

/* NULL unless the event is one of loads or stores, and the instruction was seen to make one. */
static const struct lookup *lookup_behind(enum event event, const struct modelled_run *modelled)
{
    bool is_about_memory = event == EVENT_SLOW_LOADS ||
                           (event >= EVENT_LOADS && event <= EVENT_LOADS_AND_STORES) ||
                           (event >= EVENT_LOAD_L1_HITS && event <= EVENT_LOAD_L3_MISSES);

    if (!is_about_memory || !modelled->access_count)
        return NULL;

    const struct access *access = &modelled->accesses[modelled->access_count - 1];

    if (access->index != modelled->run->end - 1)
        return NULL;
    return event == EVENT_STORES && access->stores_later ? &access->later_store : &access->first;
}

static struct memory_fields describe_memory(const struct cpu *cpu, const struct counter *counter,
                                            const struct modelled_run *modelled)
{
    enum core_design design = cpu_core(cpu)->design;
    const struct encoding *encoding = encoding_of(design);
    const struct lookup *lookup = lookup_behind(counter->event, modelled);

    if (!lookup)
        return (struct memory_fields){0};
    if (event_code(counter) == CODE_ALL_STORES)
        return (struct memory_fields){lookup->linear,
                                      bits_if(lookup->source == FROM_L1, STORE_HIT_L1), 0};
    if (counter->event != EVENT_SLOW_LOADS && counter->event != EVENT_STORES)
        return (struct memory_fields){lookup->linear, 0, 0};

    u64 cycles = L1_HIT_CYCLES + lookup_latency(lookup);

    return (struct memory_fields){
        .address = lookup->linear,
        .source = encoding->codes[lookup->source] |
                  bits_if(lookup->translation.result == TLB_WALK, encoding->walked) |
                  bits_if(run_last(modelled->run)->is_locked, encoding->locked),
        .latency = design & OLDER_CORES ? cycles
                                        : as_field(cycles + 1, LATENCY_INSTRUCTION) |
                                              as_field(cycles, LATENCY_CACHE),
    };
}

static void put(struct record *record, u64 word)
{
    record->words[record->length++] = word;
}

static void put_zeros(struct record *record, u64 count)
{
    while (count--)
        put(record, 0);
}

static void put_memory(struct record *record, struct memory_fields memory)
{
    put(record, memory.address);
    put(record, memory.source);
    put(record, memory.latency);
}

/* `order` gives each register's number in an instruction. */
static void put_registers(struct record *record, const struct guest_state *guest, u64 next,
                          const u8 order[REGISTER_COUNT])
{
    put(record, guest->rflags);
    put(record, next);
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        put(record, guest->registers[order[i]]);
}

static void put_branches(struct record *record, struct lbr *lbr, u64 count)
{
    for (unsigned age = 0; age < count; age++) {
        struct lbr_entry entry = age < lbr->depth ? *lbr_entry(lbr, age) : (struct lbr_entry){0};

        put(record, entry.from);
        put(record, entry.to);
        put(record, entry.info);
    }
}

static void make_fixed(struct record *record, struct cpu *cpu, unsigned bit, const struct run *run,
                       struct memory_fields memory)
{
    static const u8 order[] = {0, 3, 1, 2, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
    bool is_newer = options.profile.pebs_format >= FIRST_FORMAT_WITH_TSC;

    put_registers(record, cpu->guest, run->next, order);
    put(record, is_newer ? BIT(bit) : cpu->counters.global_status);
    put_memory(record, memory);
    put(record, run_address(run, run->end - 1));
    put(record, 0); /* TSX */
    if (is_newer)
        put(record, qemu.read_tsc(cpu->guest));
}

static void make_adaptive(struct record *record, struct cpu *cpu, unsigned bit,
                          const struct run *run, struct memory_fields memory)
{
    static const u8 order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    u64 groups =
        bits_if(counter_at(&cpu->counters, bit)->select & SELECT_ADAPTIVE, cpu->pebs.groups);

    put(record, groups);
    put(record, run_address(run, run->end - 1));
    put(record, BIT(bit));
    put(record, qemu.read_tsc(cpu->guest));
    if (groups & GROUP_MEMORY) {
        put_memory(record, memory);
        put(record, 0); /* TSX */
    }
    if (groups & GROUP_REGISTERS)
        put_registers(record, cpu->guest, run->next, order);
    if (groups & GROUP_VECTORS)
        put_zeros(record, VECTOR_WORDS);
    if (groups & GROUP_BRANCHES)
        put_branches(record, &cpu->lbr, field_of(groups, GROUP_BRANCH_COUNT) + 1);
    record->words[0] |= as_field(record->length * sizeof(u64), HEADER_SIZE);
}

void record_make(struct record *record, struct cpu *cpu, unsigned bit,
                 const struct modelled_run *modelled)
{
    struct memory_fields memory = describe_memory(cpu, counter_at(&cpu->counters, bit), modelled);

    record->length = 0;
    if (options.profile.pebs_format >= FIRST_ADAPTIVE_FORMAT)
        make_adaptive(record, cpu, bit, modelled->run, memory);
    else
        make_fixed(record, cpu, bit, modelled->run, memory);
}
