#include "host/vpmu/ibs/northbridge.h"

#include <stdatomic.h>

#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"
#include "host/vpmu/registers.h"
#include "host/vpmu/report.h"

#define ADDRESS_FUNCTION      (BIT(31) | BITS(23, 8))
#define ADDRESS_REGISTER      BITS(7, 0)
#define ADDRESS_HIGH_REGISTER BITS(27, 24)
#define OUR_FUNCTION          0x8000c300 /* enabled; bus 0, device 0x18, function 3 */

#define CONFIG_HIGH_REGISTERS BIT(46)

enum {
    PORT_ADDRESS = 0xcf8,
    PORT_DATA = 0xcfc,
    REGISTER_IDS = 0x000,
    REGISTER_IBS_CONTROL = 0x1cc,
    IDS = 0x12031022,
};

static atomic_uint address, ibs_control;

void northbridge_reset(void)
{
    ibs_control =
        (u32)bits_if(options.firmware_assigns_lvt, LVT_OFFSET_VALID | options.profile.ibs_lvt);
}

u32 northbridge_ibs_control(void)
{
    return ibs_control;
}

static bool is_addressed(u16 port)
{
    return port == PORT_DATA && (address & ADDRESS_FUNCTION) == OUR_FUNCTION;
}

static u64 addressed_register(const struct cpu *cpu)
{
    u64 high = bits_if(cpu->ibs.northbridge_config & CONFIG_HIGH_REGISTERS,
                       field_of(address, ADDRESS_HIGH_REGISTER));

    return high << 8 | field_of(address, ADDRESS_REGISTER);
}

bool northbridge_read_port(const struct cpu *cpu, u16 port, u32 *value)
{
    if (!is_addressed(port))
        return false;
    if (addressed_register(cpu) == REGISTER_IDS)
        *value = IDS;
    else
        *value = addressed_register(cpu) == REGISTER_IBS_CONTROL ? ibs_control : 0;
    return true;
}

bool northbridge_write_port(const struct cpu *cpu, u16 port, u32 value)
{
    if (port == PORT_ADDRESS)
        address = value;
    if (!is_addressed(port))
        return false;
    if (addressed_register(cpu) == REGISTER_IBS_CONTROL &&
        !(value & ~LVT_OFFSET_VALID & ~(u64)(EXTENDED_LVT_COUNT - 1)))
        ibs_control = value;
    else
        violation(cpu->index, "writing %#x to the northbridge's register %#x names no LVT entry",
                  value, (unsigned)addressed_register(cpu));
    return true;
}

static bool on_amd(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return options.profile.vendor == VENDOR_AMD;
}

static u64 read_config(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->ibs.northbridge_config;
}

static refusal write_config(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    return store_if_allowed(&cpu->ibs.northbridge_config, value, UINT64_MAX);
}

const struct register_range northbridge_registers[] = {
    {"NB_CFG", 0xc001001f, 1, on_amd, read_config, write_config},
    {0},
};
