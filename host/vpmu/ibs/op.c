/* IBS op sampling. */
#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"

#define DATA_COMPLETION_TO_RETIRE BITS(15, 0)
#define DATA_TAG_TO_RETIRE        BITS(31, 16)
#define DATA_RETURN               BIT(34)
#define DATA_TAKEN                BIT(35)
#define DATA_MISPREDICTED         BIT(36)
#define DATA_BRANCH               BIT(37)
#define DATA_MICROCODE            BIT(40)

#define DATA2_REMOTE BIT(4)

#define DATA3_LOAD           BIT(0)
#define DATA3_STORE          BIT(1)
#define DATA3_L1_TLB_MISS    BIT(2)
#define DATA3_L2_TLB_MISS    BIT(3)
#define DATA3_L1_TLB_HIT_2M  BIT(4)
#define DATA3_L1_TLB_HIT_1G  BIT(5)
#define DATA3_L2_TLB_HIT_2M  BIT(6)
#define DATA3_L1_MISS        BIT(7)
#define DATA3_MISALIGNED     BIT(8)
#define DATA3_UNCACHED       BIT(14)
#define DATA3_LOCKED         BIT(15)
#define DATA3_LINEAR_VALID   BIT(17)
#define DATA3_PHYSICAL_VALID BIT(18)
#define DATA3_L2_TLB_HIT_1G  BIT(19)
#define DATA3_L2_MISS        BIT(20)
#define DATA3_WIDTH          BITS(25, 22)
#define DATA3_MISS_LATENCY   BITS(47, 32)
#define DATA3_TLB_LATENCY    BITS(63, 48)

enum {
    PIPELINE_CYCLES = 5,
    RANDOM_COUNT_BITS = 7,
};

enum source_code {
    CODE_LOCAL_L3 = 1, /* K10; on Zen 4 any cache of this CCX */
    CODE_CACHE = 2,
    CODE_DRAM = 3,
    CODE_REMOTE_CACHE = 4,
    CODE_FAR_CCX = 5,
    CODE_DEVICE = 7,
};

static u64 describe_source(enum data_source source)
{
    bool is_k10 = ibs_is_first_generation(), is_zen4 = options.profile.ibs & IBS_HAS_ZEN4;

    switch (source) {
    case FROM_L3:
        return is_k10 || is_zen4 ? CODE_LOCAL_L3 : CODE_CACHE;
    case FROM_PEER:
        return is_zen4 ? CODE_LOCAL_L3 : CODE_CACHE;
    case FROM_REMOTE_PEER:
        return DATA2_REMOTE | (is_zen4 ? CODE_FAR_CCX : is_k10 ? CODE_CACHE : CODE_REMOTE_CACHE);
    case FROM_DRAM:
        return CODE_DRAM;
    case FROM_REMOTE_DRAM:
        return DATA2_REMOTE | CODE_DRAM;
    case FROM_DEVICE:
        return CODE_DEVICE;
    default:
        return 0;
    }
}

static u64 describe_translation(struct translation translation)
{
    bool is_2m = translation.page_shift == PAGE_SHIFT_2M;
    bool is_1g = translation.page_shift == PAGE_SHIFT_1G;

    if (translation.result == TLB_L1_HIT)
        return bits_if(is_2m, DATA3_L1_TLB_HIT_2M) | bits_if(is_1g, DATA3_L1_TLB_HIT_1G);
    if (translation.result == TLB_L2_HIT)
        return DATA3_L1_TLB_MISS | bits_if(is_2m, DATA3_L2_TLB_HIT_2M) |
               bits_if(is_1g, DATA3_L2_TLB_HIT_1G);
    return DATA3_L1_TLB_MISS | DATA3_L2_TLB_MISS;
}

static u64 describe_access(const struct access *access, const struct instruction *instruction)
{
    const struct lookup *lookup = &access->first;
    bool is_load = access->first_kinds & ACCESS_LOAD;
    bool crosses_line = (lookup->linear ^ (lookup->linear + access->size - 1)) >> LINE_SHIFT;
    u64 width = 32 - (unsigned)__builtin_clz(access->size);
    u64 later_fields = bits_if(lookup->source > FROM_L2, DATA3_L2_MISS) |
                       as_field(width, DATA3_WIDTH) |
                       as_field(tlb_latency(lookup->translation.result), DATA3_TLB_LATENCY);

    return DATA3_LINEAR_VALID | DATA3_PHYSICAL_VALID | describe_translation(lookup->translation) |
           bits_if(is_load,
                   DATA3_LOAD | as_field(memory_latency(lookup->source), DATA3_MISS_LATENCY)) |
           bits_if(access->first_kinds & ACCESS_STORE, DATA3_STORE) |
           bits_if(lookup->source > FROM_L1, DATA3_L1_MISS) |
           bits_if(lookup->source == FROM_DEVICE, DATA3_UNCACHED) |
           bits_if(crosses_line, DATA3_MISALIGNED) | bits_if(instruction->is_locked, DATA3_LOCKED) |
           bits_if(!ibs_is_first_generation(), later_fields);
}

static u64 describe_branch(const struct modelled_run *modelled)
{
    return DATA_BRANCH | bits_if(run_ends_in_taken_branch(modelled->run), DATA_TAKEN) |
           bits_if(run_last(modelled->run)->flow == FLOW_RETURN, DATA_RETURN) |
           bits_if(modelled->mispredicted, DATA_MISPREDICTED);
}

static const struct access *access_of(const struct modelled_run *modelled, unsigned index)
{
    for (unsigned i = 0; i < modelled->access_count; i++)
        if (modelled->accesses[i].index == index)
            return &modelled->accesses[i];
    return NULL;
}

/* As on silicon, an address register that does not apply keeps what an earlier op left in it. */
static void record(u64 *registers, const struct modelled_run *modelled, unsigned index)
{
    const struct instruction *instruction = &modelled->run->block->instructions[index];
    const struct access *access = access_of(modelled, index);
    bool is_microcode = instruction->repeated || instruction->role != ROLE_NONE;
    u64 cycles = PIPELINE_CYCLES + (access ? access->stall : 0);

    registers[IBS_OP_RIP] = run_address(modelled->run, index);
    registers[IBS_OP_DATA] = as_field(1, DATA_COMPLETION_TO_RETIRE) |
                             as_field(lesser(cycles, UINT16_MAX), DATA_TAG_TO_RETIRE) |
                             bits_if(is_microcode && !ibs_is_first_generation(), DATA_MICROCODE);
    registers[IBS_OP_DATA2] = registers[IBS_OP_DATA3] = 0;
    if (instruction->flow != FLOW_NEXT) {
        registers[IBS_OP_DATA] |= describe_branch(modelled);
        registers[IBS_BRANCH_TARGET] = modelled->run->next;
    }
    if (access) {
        if (access->first_kinds & ACCESS_LOAD)
            registers[IBS_OP_DATA2] = describe_source(access->first.source);
        registers[IBS_OP_DATA3] = describe_access(access, instruction);
        registers[IBS_DATA_LINEAR] = access->first.linear;
        registers[IBS_DATA_PHYSICAL] = access->first.translation.physical;
    }
}

/* The instruction that is running when `left` more ops or cycles have passed. */
static unsigned find_tagged(const struct modelled_run *modelled, u64 left, bool counts_ops)
{
    unsigned index = modelled->run->first;

    for (u64 passed = 0; index + 1 < modelled->run->end; index++) {
        const struct access *access = counts_ops ? NULL : access_of(modelled, index);

        passed += 1 + (access ? access->stall : 0);
        if (passed >= left)
            break;
    }
    return index;
}

OUT_OF_LINE static void tag(struct cpu *cpu, const struct modelled_run *modelled, unsigned index)
{
    u64 *registers = cpu->ibs.registers;
    const struct access *access = access_of(modelled, index);

    cpu->ibs.op_count = ibs_random(&cpu->ibs, RANDOM_COUNT_BITS);
    if (registers[IBS_OP_CONTROL] & OP_L3_MISSES_ONLY &&
        (!access || access->first.source <= FROM_PEER))
        return;
    record(registers, modelled, index);
    registers[IBS_OP_CONTROL] |= OP_VALID;
    apic_raise(cpu, SOURCE_IBS);
}

void ibs_see_run(struct cpu *cpu, const struct modelled_run *modelled)
{
    struct ibs *ibs = &cpu->ibs;
    u64 control = ibs->registers[IBS_OP_CONTROL];
    u64 period = ibs_op_period(control);
    bool counts_ops = control & OP_COUNTS_OPS;
    u64 passed = counts_ops ? modelled->run->end - modelled->run->first : modelled->cycles;

    if ((control & (OP_ENABLE | OP_VALID)) != OP_ENABLE || period == 0)
        return;
    if (ibs->op_count + passed < period)
        ibs->op_count += passed;
    else
        tag(cpu, modelled,
            find_tagged(modelled, period - lesser(ibs->op_count, period), counts_ops));
}
