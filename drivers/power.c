#include "drivers/power.h"

#include "arch/io.h"
#include "drivers/acpi.h"

enum {
    PORT_KEYBOARD_COMMAND = 0x64,
    PORT_DELAY = 0x80,
    PORT_RESET_CONTROL = 0xcf9
};
enum {
    RESET_ARM = 0x02,
    RESET_NOW = 0x06,
    KEYBOARD_PULSE_RESET = 0xfe
};

#define SLEEP_TYPE_SHIFT 10
#define SLEEP_TYPE_MASK  (7u << SLEEP_TYPE_SHIFT)
#define SLEEP_NOW        0x2000u
#define SETTLE_WRITES    50000 /* about a microsecond each */

u32 pm_timer_read(void)
{
    return port_read32(acpi_machine.pm_timer_port);
}

static void settle(void)
{
    for (int i = 0; i < SETTLE_WRITES; i++)
        port_write8(PORT_DELAY, 0);
}

void power_reset(volatile u8 *mapped)
{
    if (mapped)
        *mapped = acpi_machine.reset_value;
    else if (acpi_machine.reset.address && acpi_machine.reset.space == ACPI_SPACE_PORT)
        port_write8((u16)acpi_machine.reset.address, acpi_machine.reset_value);
    settle();

    port_write8(PORT_RESET_CONTROL, RESET_ARM);
    settle();
    port_write8(PORT_RESET_CONTROL, RESET_NOW);
    settle();

    port_write8(PORT_KEYBOARD_COMMAND, KEYBOARD_PULSE_RESET);
    settle();
}

void power_off(void)
{
    for (size_t i = 0; acpi_machine.can_power_off && i < ARRAY_SIZE(acpi_machine.sleep_ports);
         i++) {
        u16 port = acpi_machine.sleep_ports[i];
        u32 type = (u32)acpi_machine.power_off_types[i] << SLEEP_TYPE_SHIFT & SLEEP_TYPE_MASK;

        if (port)
            port_write16(port, (u16)((port_read16(port) & ~SLEEP_TYPE_MASK) | type | SLEEP_NOW));
    }
    settle();
}
