#include "drivers/pci.h"

#include "arch/io.h"

#define PORT_ADDRESS   0xcf8
#define PORT_DATA      0xcfc
#define ADDRESS_ENABLE 0x80000000u

#define PLACE_COUNT          0x10000
#define FUNCTIONS_PER_DEVICE 8

#define CONFIG_IDS          0x00
#define CONFIG_COMMAND      0x04
#define CONFIG_CLASS        0x08
#define CONFIG_HEADER       0x0c
#define CONFIG_BARS         0x10
#define CONFIG_CAPABILITIES 0x34
#define BAR_COUNT           6

#define STATUS_HAS_CAPABILITIES BIT(20) /* beside the command */
#define CAPABILITY_POINTER      0xfcu
#define MOST_CAPABILITIES       48
#define CAPABILITY_POWER        0x01
#define POWER_CONTROL           4 /* from the capability */
#define POWER_STATE             0x3u
#define WAKE_MICROSECONDS       10000

#define NO_VENDOR             0xffff
#define HEADER_MULTI_FUNCTION BIT(23)
#define COMMAND_PORTS         0x1u
#define COMMAND_MEMORY        0x2u

#define BAR_IS_PORT      0x1u
#define BAR_IS_64_BIT    0x4u
#define BAR_PORT_FLAGS   ((u64)0x3)
#define BAR_MEMORY_FLAGS ((u64)0xf)

static void address_register(u32 place, u32 offset)
{
    port_write32(PORT_ADDRESS, ADDRESS_ENABLE | (offset >> 8) << 24 | place << 8 | (u8)offset);
}

u32 pci_config_read(u32 place, u32 offset)
{
    address_register(place, offset);
    return port_read32(PORT_DATA);
}

void pci_config_write(u32 place, u32 offset, u32 value)
{
    address_register(place, offset);
    port_write32(PORT_DATA, value);
}

static bool exists(u32 place)
{
    u16 vendor = (u16)pci_config_read(place, CONFIG_IDS);

    return vendor != NO_VENDOR && vendor != 0;
}

bool pci_find_next(struct pci_function *function)
{
    for (u32 place = function->place; place < PLACE_COUNT; place++) {
        u32 first = (u32)align_down(place, FUNCTIONS_PER_DEVICE);

        /* A device with one function may answer for all eight. */
        if (!exists(first) ||
            (place != first && !(pci_config_read(first, CONFIG_HEADER) & HEADER_MULTI_FUNCTION))) {
            place = first + FUNCTIONS_PER_DEVICE - 1;
        } else if (exists(place)) {
            u32 ids = pci_config_read(place, CONFIG_IDS);

            *function = (struct pci_function){place, (u16)ids, (u16)(ids >> 16),
                                              (u16)(pci_config_read(place, CONFIG_CLASS) >> 16)};
            return true;
        }
    }
    return false;
}

/* Its offset, or 0. */
static u32 find_capability(u32 place, u8 wanted)
{
    if (!(pci_config_read(place, CONFIG_COMMAND) & STATUS_HAS_CAPABILITIES))
        return 0;

    u32 offset = pci_config_read(place, CONFIG_CAPABILITIES) & CAPABILITY_POINTER;
    for (int i = 0; offset && i < MOST_CAPABILITIES; i++) {
        u32 header = pci_config_read(place, offset);

        if ((u8)header == wanted)
            return offset;
        offset = header >> 8 & CAPABILITY_POINTER;
    }
    return 0;
}

void pci_wake(const struct pci_function *function)
{
    u32 place = function->place, power = find_capability(place, CAPABILITY_POWER);
    u32 control = power ? pci_config_read(place, power + POWER_CONTROL) : 0;
    u32 bars[BAR_COUNT];

    if (!(control & POWER_STATE))
        return;

    /* Waking may reset the function. */
    for (u32 i = 0; i < BAR_COUNT; i++)
        bars[i] = pci_config_read(place, CONFIG_BARS + i * (u32)sizeof(u32));
    pci_config_write(place, power + POWER_CONTROL, control & ~POWER_STATE);
    port_delay(WAKE_MICROSECONDS);
    for (u32 i = 0; i < BAR_COUNT; i++)
        pci_config_write(place, CONFIG_BARS + i * (u32)sizeof(u32), bars[i]);
}

static u32 writable_bits(u32 place, u32 offset)
{
    u32 saved = pci_config_read(place, offset);

    pci_config_write(place, offset, UINT32_MAX);
    u32 bits = pci_config_read(place, offset);
    pci_config_write(place, offset, saved);
    return bits;
}

struct pci_bar pci_enable_bar(const struct pci_function *function, unsigned index)
{
    u32 place = function->place, offset = CONFIG_BARS + index * (u32)sizeof(u32);
    u32 command =
        (u16)pci_config_read(place, CONFIG_COMMAND); /* ones would clear the status above */
    u64 address = pci_config_read(place, offset);
    bool is_port = address & BAR_IS_PORT;
    u64 flags = is_port ? BAR_PORT_FLAGS : BAR_MEMORY_FLAGS;

    /* While it is being sized, the register holds an address at which nothing may answer. */
    pci_config_write(place, CONFIG_COMMAND, command & ~(COMMAND_PORTS | COMMAND_MEMORY));
    u64 mask = writable_bits(place, offset) & ~flags;
    if (!is_port && address & BAR_IS_64_BIT) {
        address |= (u64)pci_config_read(place, offset + sizeof(u32)) << 32;
        mask |= (u64)writable_bits(place, offset + sizeof(u32)) << 32;
    }
    address &= ~flags;
    if (address)
        command |= is_port ? COMMAND_PORTS : COMMAND_MEMORY;
    pci_config_write(place, CONFIG_COMMAND, command);
    return (struct pci_bar){address, mask & -mask, is_port};
}
