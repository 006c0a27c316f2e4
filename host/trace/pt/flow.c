#include "host/trace/pt/flow.h"

#include "host/trace/pt/packets.h"
#include "host/util/log.h"

#define TSC_PACKET_BITS 56

/* So many blocks that use no packet can only be a loop in code that is not what ran. */
#define PATIENCE_BLOCKS 65536

struct flow {
    const struct flow_request *request;
    struct pt_block_decoder *decoder;
    step_list *steps;
    u64 function_start, function_size; /* around the last step, if that can be merged with */
    u64 address;                       /* the last that libipt told */
    u64 blocks, last_offset;
};

static void describe_processor(struct pt_config *config, const struct cpuid_table *cpuid)
{
    struct cpu_identity cpu = cpuid_identity(cpuid);
    struct cpuid_leaf crystal = cpuid_get(cpuid, 0x15, 0);

    config->cpu = (struct pt_cpu){pcv_intel, (u16)cpu.family, (u8)cpu.model, (u8)cpu.stepping};
    pt_cpu_errata(&config->errata, &config->cpu); /* a part newer than libipt has none */
    config->cpuid_0x15_eax = crystal.eax;
    config->cpuid_0x15_ebx = crystal.ebx;
}

static struct pt_config config_for(const struct flow_request *request)
{
    const struct pt_chunk *chunk = &request->chunk;
    const struct pt_range *ranges = chunk->ranges;
    struct pt_config config =
        pt_config_over((struct bytes){chunk->bytes.data, chunk->bytes.size + chunk->overlap});

    if (request->cpuid)
        describe_processor(&config, request->cpuid);
    config.mtc_freq = (u8)rtit_get(request->setup.control, RTIT_CTL_MTC_FREQ);
    config.nom_freq = (u8)request->setup.nominal_ratio;
    config.flags.variant.block.end_on_call = true;
    config.flags.variant.block.end_on_jump = true;
    config.addr_filter = (struct pt_conf_addr_filter){
        .config.addr_cfg = rtit_get(request->setup.control, RTIT_CTL_ADDR_CFGS),
        .addr0_a = ranges[0].first,
        .addr0_b = ranges[0].last,
        .addr1_a = ranges[1].first,
        .addr1_b = ranges[1].last,
        .addr2_a = ranges[2].first,
        .addr2_b = ranges[2].last,
        .addr3_a = ranges[3].first,
        .addr3_b = ranges[3].last,
    };
    return config;
}

static struct pt_block_decoder *decoder_for(const struct flow_request *request)
{
    struct pt_config config = config_for(request);
    struct pt_block_decoder *decoder = pt_blk_alloc_decoder(&config);
    const struct code_image *image = request->image;

    if (!decoder)
        fail("there is no memory for a PT decoder");
    for (size_t i = 0; i < image->ranges.count; i++)
        pt_image_add_cached(pt_blk_get_image(decoder), image->sections,
                            image->ranges.items[i].section, NULL);
    return decoder;
}

/* Packets hold only the low bits. Without any, it is the time at which the slice began. */
static u64 full_time(const struct flow *flow, bool is_known, u64 time)
{
    u64 start = flow->request->chunk.time;
    s64 elapsed = (s64)((time - start) << (64 - TSC_PACKET_BITS)) >> (64 - TSC_PACKET_BITS);

    return is_known && elapsed > 0 ? start + (u64)elapsed : start;
}

static u64 time_now(const struct flow *flow)
{
    u64 time = 0;
    bool is_known = pt_blk_time(flow->decoder, &time, NULL, NULL) >= 0;

    return full_time(flow, is_known, time);
}

static void add_mark(struct flow *flow, enum step_kind kind, u64 first, u64 last, u64 time)
{
    *array_push(flow->steps) = (struct step){first, last, time, 0, (u8)kind};
    flow->function_size = 0;
}

static enum step_kind kind_of(enum pt_insn_class class)
{
    switch (class) {
    case ptic_other:
    case ptic_ptwrite:
        return STEP_FLOWS_ON;
    case ptic_cond_jump:
        return STEP_CONDITIONAL;
    case ptic_call:
        return STEP_CALL;
    case ptic_return:
        return STEP_RETURN;
    case ptic_far_call:
    case ptic_far_return:
    case ptic_far_jump:
        return STEP_FAR;
    default: /* libipt's cache does not say which kind of indirect jump */
        return STEP_JUMP;
    }
}

static bool is_in_function(const struct flow *flow, const struct pt_block *block)
{
    return block->ip - flow->function_start < flow->function_size &&
           block->end_ip - flow->function_start < flow->function_size;
}

static void find_function(struct flow *flow, const struct pt_block *block)
{
    const struct code_range *range = code_range_at(flow->request->image, block->ip);
    const struct symbol *symbol = code_symbol_at(range, block->ip);

    flow->function_size = symbol ? symbol->size : 0;
    if (symbol)
        flow->function_start = symbol->start - range->object_address + range->start;
    if (!is_in_function(flow, block))
        flow->function_size = 0;
}

static void add_block(struct flow *flow, const struct pt_block *block)
{
    step_list *steps = flow->steps;
    enum step_kind kind = kind_of(block->iclass);
    bool is_merged = is_in_function(flow, block);
    struct step *step = is_merged ? &steps->items[steps->count - 1] : array_push(steps);

    if (!is_merged)
        step->first = block->ip;
    step->last = block->end_ip;
    step->count += block->ninsn;
    step->kind = (u8)kind;
    step->time = time_now(flow);
    if (kind > STEP_JUMP || step->count > UINT32_MAX / 2)
        flow->function_size = 0;
    else if (!is_merged && flow->request->merges)
        find_function(flow, block);
}

static int take_event(struct flow *flow)
{
    struct pt_event event;
    int status = pt_blk_event(flow->decoder, &event, sizeof(event));

    if (status < 0 || event.status_update)
        return status;

    u64 time = full_time(flow, event.has_tsc, event.tsc);
    if (event.type == ptev_overflow)
        return -pte_overflow;
    if (event.type == ptev_enabled)
        add_mark(flow, STEP_ENTERED, event.variant.enabled.ip, event.variant.enabled.ip, time);
    if (event.type == ptev_async_branch)
        add_mark(flow, STEP_INTERRUPTED, event.variant.async_branch.from,
                 event.variant.async_branch.from, time);
    if (event.type == ptev_async_disabled)
        add_mark(flow, STEP_INTERRUPTED, event.variant.async_disabled.at,
                 event.variant.async_disabled.at, time);
    if (event.type == ptev_disabled || event.type == ptev_async_disabled)
        add_mark(flow, STEP_LEFT, 0, 0, time);
    return status;
}

static bool is_stuck(struct flow *flow)
{
    u64 before = flow->last_offset;

    if (++flow->blocks % PATIENCE_BLOCKS)
        return false;
    pt_blk_get_offset(flow->decoder, &flow->last_offset);
    return flow->last_offset == before;
}

static int take_block(struct flow *flow)
{
    struct pt_block block;
    int status = pt_blk_next(flow->decoder, &block, sizeof(block));

    flow->address = block.ip;
    if (block.ninsn && status != -pte_bad_query)
        add_block(flow, &block);
    return is_stuck(flow) ? -pte_bad_query : status;
}

/*
 * It stops with the last packet, although libipt would run on to the next branch: those
 * instructions belong to the next chunk, or may never have run.
 */
static int follow(struct flow *flow, int status)
{
    while (status >= 0) {
        if (status & pts_event_pending)
            status = take_event(flow);
        else
            status = status & pts_eos ? -pte_eos : take_block(flow);
    }
    return status;
}

static size_t offset_reached(const struct flow *flow)
{
    u64 offset = 0;

    pt_blk_get_offset(flow->decoder, &offset);
    return offset;
}

void flow_decode(const struct flow_request *request, step_list *steps)
{
    struct bytes bytes = request->chunk.bytes;

    steps->count = 0;
    if (!bytes.size)
        return;

    struct flow flow = {.request = request, .decoder = decoder_for(request), .steps = steps};

    for (size_t start = 0; start < bytes.size;) {
        int status = follow(&flow, pt_blk_sync_set(flow.decoder, start));

        /* libipt tells of an overflow only once it has seen where the flow resumes. */
        if (status == -pte_eos &&
            pt_count_overflows((struct bytes){bytes.data + start, bytes.size - start}))
            status = -pte_overflow;
        if (status == -pte_eos)
            break;
        add_mark(&flow, status == -pte_overflow ? STEP_OVERFLOW : STEP_ERROR, flow.address,
                 pt_errcode(status), time_now(&flow));

        /* The decoder reads a little ahead, and may stand in or just behind the next PSB. */
        size_t reached = offset_reached(&flow);
        start = pt_find_psb(bytes, MAX(start + PSB_SIZE, reached - MIN(reached, PSB_SIZE - 1)));
    }
    pt_blk_free_decoder(flow.decoder);
}
