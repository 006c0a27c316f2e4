#include "host/trace/pt/walker.h"

#include "host/util/log.h"

static void describe_processor(struct pt_config *config, const struct cpuid_table *cpuid)
{
    struct cpu_identity cpu = cpuid_identity(cpuid);
    struct cpuid_leaf crystal = cpuid_get(cpuid, 0x15, 0);

    config->cpu = (struct pt_cpu){pcv_intel, (u16)cpu.family, (u8)cpu.model, (u8)cpu.stepping};
    /* Every part that is newer than Debian's libipt has inherited some of these. */
    if (pt_cpu_errata(&config->errata, &config->cpu) < 0)
        config->errata = (struct pt_errata){.bdm70 = 1, .skd022 = 1, .apl11 = 1};
    config->cpuid_0x15_eax = crystal.eax;
    config->cpuid_0x15_ebx = crystal.ebx;
}

struct pt_config walker_config(const struct flow_request *request)
{
    const struct pt_chunk *chunk = &request->chunk;
    const struct pt_range *ranges = chunk->ranges;
    struct pt_config config =
        pt_config_over((struct bytes){chunk->bytes.data, chunk->bytes.size + chunk->overlap});

    if (request->cpuid)
        describe_processor(&config, request->cpuid);
    config.mtc_freq = (u8)rtit_get(request->setup.control, RTIT_CTL_MTC_FREQ);
    config.nom_freq = (u8)request->setup.nominal_ratio;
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

/*
 * Where the block decoder of libipt 2.0.5 allows for SKL014 (Skylake to Rocket Lake) and also ends
 * blocks at direct branches, it takes any such branch on the way to a system call for the end of
 * the traced range. Such a trace goes through the slower instruction decoder.
 */
bool walker_needs_each_instruction(const struct pt_config *config)
{
    return config->errata.skl014 && config->addr_filter.config.addr_cfg;
}

struct walker walker_open(const struct flow_request *request)
{
    struct pt_config config = walker_config(request);
    struct walker walker = {0};
    struct pt_image *image;

    if (walker_needs_each_instruction(&config)) {
        walker.by_instruction = pt_insn_alloc_decoder(&config);
        image = pt_insn_get_image(walker.by_instruction);
    } else {
        config.flags.variant.block.end_on_call = true;
        config.flags.variant.block.end_on_jump = true;
        walker.by_block = pt_blk_alloc_decoder(&config);
        image = pt_blk_get_image(walker.by_block);
    }
    if (!image)
        fail("there is no memory for a PT decoder");
    code_image_lend(request->image, image);
    return walker;
}

void walker_close(struct walker *walker)
{
    pt_blk_free_decoder(walker->by_block);
    pt_insn_free_decoder(walker->by_instruction);
}

int walker_go_to_psb(struct walker *walker, size_t offset)
{
    return walker->by_block ? pt_blk_sync_set(walker->by_block, offset)
                            : pt_insn_sync_set(walker->by_instruction, offset);
}

int walker_next_event(struct walker *walker, struct pt_event *event)
{
    return walker->by_block ? pt_blk_event(walker->by_block, event, sizeof(*event))
                            : pt_insn_event(walker->by_instruction, event, sizeof(*event));
}

int walker_next_block(struct walker *walker, struct pt_block *block)
{
    if (walker->by_block)
        return pt_blk_next(walker->by_block, block, sizeof(*block));

    struct pt_insn instruction = {0};
    int status = pt_insn_next(walker->by_instruction, &instruction, sizeof(instruction));

    *block = (struct pt_block){.ip = instruction.ip,
                               .end_ip = instruction.ip,
                               .ninsn = instruction.iclass != ptic_error,
                               .iclass = instruction.iclass};
    return status;
}

bool walker_time(const struct walker *walker, u64 *time)
{
    u32 lost; /* of no interest, but libipt 2.1 refuses NULL */

    return (walker->by_block ? pt_blk_time(walker->by_block, time, &lost, &lost)
                             : pt_insn_time(walker->by_instruction, time, &lost, &lost)) >= 0;
}

size_t walker_offset(const struct walker *walker)
{
    u64 offset = 0;

    if (walker->by_block)
        pt_blk_get_offset(walker->by_block, &offset);
    else
        pt_insn_get_offset(walker->by_instruction, &offset);
    return offset;
}
