/* Loads and stores. Each access goes through the caches at once; each instruction counts once. */
#include "host/vpmu/model/state.h"

enum {
    WIDEST_ACCESS = 32,
};

static void note_line(struct model *model, u64 line)
{
    struct cache_place in_cache = model->caches->data.latest, in_tlb = model->tlbs.data.latest;
    const struct claim *claim = &model->caches->claim;

    model->line_ways[line % WAY_GUESSES] = in_cache.way;
    model->known_lines[in_cache.set][in_cache.way] = (struct known_line){
        .line = line,
        .tlb_tag = model->tlbs.data.tags[in_tlb.set][in_tlb.way],
        .state = claim->state,
        .state_left = claim->state_left,
        .covers_stores = claim->covers_stores,
        .tlb_set = (u8)in_tlb.set,
        .tlb_way = in_tlb.way,
    };
}

static void search(struct model *model, struct lookup *lookup, bool is_store)
{
    struct cpu *cpu = model->cpu;

    lookup->translation =
        tlbs_translate(&model->tlbs, &model->tlbs.data, cpu->guest, lookup->linear);
    lookup->source = memory_access(model->caches, lookup->translation.physical, is_store);
    if (lookup->source != FROM_DEVICE)
        note_line(model, lookup->linear >> LINE_SHIFT);
    model_wait_for(cpu, is_store ? &model->of_stores : &model->of_loads, lookup);
}

/* If true, it has done what search() would, which is to hit twice. If false, nothing. */
static bool touch_known_line(struct model *model, u64 line, bool is_store)
{
    u64 way = model->line_ways[line % WAY_GUESSES];
    const struct known_line *known = &model->known_lines[line % L1_SETS][way];

    if (!usually(known->line == line) || (is_store && !usually(known->covers_stores)) ||
        !usually(LOAD_SHARED(*known->state) == known->state_left) ||
        !usually(model->tlbs.data.tags[known->tlb_set][known->tlb_way] == known->tlb_tag))
        return false;
    cache_touch_place(&model->tlbs.data, known->tlb_set, known->tlb_way);
    cache_touch_place(&model->caches->data, line % L1_SETS, way);
    return true;
}

/* `lookup` is zeroed but for its linear address. */
static void look_up(struct cpu *cpu, struct lookup *lookup, bool is_store)
{
    if (!touch_known_line(cpu->model, lookup->linear >> LINE_SHIFT, is_store))
        search(cpu->model, lookup, is_store);
    else if (!cpu->only_counts)
        lookup->translation = tlbs_recall(&cpu->model->tlbs, cpu->guest, lookup->linear);
}

/* `times` is 1, or -1 to take it back. */
static void count(struct model *model, u8 kinds, enum data_source source, int times)
{
    model->loads[source] += (u64)times * field_of(kinds, ACCESS_LOAD);
    model->stores += (u64)times * field_of(kinds, ACCESS_STORE);
}

/* Only IBS asks, so nothing else pays for the call. */
static u8 size_of(const struct cpu *cpu, u32 info)
{
    return ibs_is_enabled(&cpu->ibs) ? (u8)BIT(qemu_plugin_mem_size_shift(info)) : 0;
}

static void describe_first(struct cpu *cpu, int index, const struct lookup *lookup, u32 info,
                           u8 kinds)
{
    cpu->model->accesses[cpu->model->access_count++] = (struct access){
        .first = *lookup,
        .stall = lookup_latency(lookup),
        .index = (u16)index,
        .size = size_of(cpu, info),
        .first_kinds = kinds,
        .kinds = kinds,
    };
}

OUT_OF_LINE static void describe_later(struct cpu *cpu, const struct lookup *lookup, u32 info,
                                       u8 kinds)
{
    struct access *access = &cpu->model->accesses[cpu->model->access_count - 1];

    if (lookup->linear == access->first.linear)
        access->first_kinds |= kinds;
    else if (lookup->linear == access->first.linear + access->size && kinds == access->first_kinds)
        access->size = (u8)lesser(access->size + size_of(cpu, info), WIDEST_ACCESS);
    if (kinds & ~access->kinds & ACCESS_STORE) {
        access->later_store = *lookup;
        access->stores_later = true;
    }
    access->stall += lookup_latency(lookup);
    access->kinds |= kinds;
}

static u8 kinds_of(const struct instruction *instruction, u32 info)
{
    if (instruction->is_locked)
        return ACCESS_LOAD | ACCESS_STORE;
    return info & qemu.store_flag ? ACCESS_STORE : ACCESS_LOAD;
}

static void begin_instruction(struct model *model, struct accessor accessor)
{
    if (accessor.is_counted)
        count(model, accessor.kinds, accessor.source, 1);
    model->accessor = accessor;
}

OUT_OF_LINE ALL_INLINE static void see_first_access(struct cpu *cpu, u32 info, u64 address,
                                                    const struct instruction *instruction,
                                                    int index)
{
    struct lookup lookup = {.linear = address};
    u8 kinds = kinds_of(instruction, info);

    look_up(cpu, &lookup, kinds & ACCESS_STORE);
    begin_instruction(cpu->model,
                      (struct accessor){address >> LINE_SHIFT, index, kinds, (u8)lookup.source,
                                        .is_counted = !instruction->repeated});
    if (!cpu->only_counts)
        describe_first(cpu, index, &lookup, info, kinds);
}

/* QEMU splits wide operands, and one instruction may touch many places. */
OUT_OF_LINE ALL_INLINE static void see_later_access(struct cpu *cpu, u32 info, u64 address,
                                                    const struct instruction *instruction)
{
    struct accessor *accessor = &cpu->model->accessor;
    struct lookup lookup = {.linear = address};
    u64 line = address >> LINE_SHIFT;
    u8 kinds = kinds_of(instruction, info), new_kinds = kinds & ~accessor->kinds;
    bool is_store = kinds & ACCESS_STORE;

    if (line != accessor->last_line || new_kinds)
        look_up(cpu, &lookup, is_store);
    if (new_kinds && accessor->is_counted)
        count(cpu->model, new_kinds, accessor->source, 1);
    accessor->last_line = line;
    accessor->kinds |= kinds;
    if (!cpu->only_counts)
        describe_later(cpu, &lookup, info, kinds);
}

OUT_OF_LINE static void on_any_access(unsigned cpu_index, u32 info, u64 address, void *data)
{
    struct cpu *cpu = &cpus[cpu_index];
    const struct instruction *instruction = data;

    if (!cpu->is_modelled)
        return;

    /* An abandoned instruction runs again as a block of its own, but retires as part of the old. */
    int index = cpu->abandoned.block ? (int)cpu->abandoned.first : instruction->index;

    if (index <= cpu->model->accessor.index)
        see_later_access(cpu, info, address, instruction);
    else
        see_first_access(cpu, info, address, instruction, index);
}

OUT_OF_LINE ALL_INLINE static void begin_with_search(struct model *model, u64 line, int index,
                                                     enum access_kind kind)
{
    struct lookup lookup = {.linear = line << LINE_SHIFT};

    search(model, &lookup, kind == ACCESS_STORE);
    begin_instruction(model,
                      (struct accessor){line, index, kind, (u8)lookup.source, .is_counted = true});
}

/* As see_first_access(), for an ordinary instruction on a CPU that only counts. */
static void begin(struct model *model, u64 line, int index, enum access_kind kind)
{
    if (usually(touch_known_line(model, line, kind == ACCESS_STORE)))
        begin_instruction(model, (struct accessor){line, index, kind, FROM_L1, .is_counted = true});
    else
        begin_with_search(model, line, index, kind);
}

/* This runs every three instructions or so. A call is always its last act, to save no registers. */
ALL_INLINE static void on_ordinary_access(unsigned cpu_index, u32 info, u64 address, void *data)
{
    struct cpu *cpu = &cpus[cpu_index];
    const struct instruction *instruction = data;

    if (!usually(cpu->only_counts))
        on_any_access(cpu_index, info, address, data);
    else if (!usually(instruction->index > cpu->model->accessor.index))
        see_later_access(cpu, info, address, instruction);
    else if (usually(!(info & qemu.store_flag)))
        begin(cpu->model, address >> LINE_SHIFT, instruction->index, ACCESS_LOAD);
    else
        begin(cpu->model, address >> LINE_SHIFT, instruction->index, ACCESS_STORE);
}

qemu_access_callback *model_access_callback(const struct instruction *instruction)
{
    return instruction->is_locked || instruction->repeated ? on_any_access : on_ordinary_access;
}

void model_forget_accesses(struct cpu *cpu)
{
    struct model *model = cpu->model;

    if (!model)
        return;
    if (model->accessor.index != NO_INSTRUCTION && model->accessor.is_counted)
        count(model, model->accessor.kinds, model->accessor.source, -1);
    model->accessor.index = NO_INSTRUCTION;
    model->access_count = 0;
}

unsigned data_retire(struct cpu *cpu, const struct run *run)
{
    struct model *model = cpu->model;
    unsigned retired = model->access_count;
    u8 rounds_kinds = run_last(run)->repeated;

    while (retired > 0 && model->accesses[retired - 1].index >= run->end)
        retired--;
    if (model->accessor.index < (int)run->end)
        model->accessor.index = NO_INSTRUCTION; /* so its count stands */
    model_forget_accesses(cpu);
    /* Once, however its rounds were spread over blocks and interrupts, and from no one source. */
    model->repeated_loads += field_of(rounds_kinds, ACCESS_LOAD);
    model->stores += field_of(rounds_kinds, ACCESS_STORE);
    return retired;
}
