#include "drivers/power.h"

#include "arch/instructions.h"
#include "arch/io.h"
#include "drivers/acpi.h"

enum {
    PORT_KEYBOARD_COMMAND = 0x64,
    PORT_RESET_CONTROL = 0xcf9
};
enum {
    RESET_ARM = 0x02,
    RESET_NOW = 0x06,
    KEYBOARD_PULSE_RESET = 0xfe
};

#define SLEEP_TYPE_SHIFT    10
#define SLEEP_TYPE_MASK     (7u << SLEEP_TYPE_SHIFT)
#define SLEEP_NOW           0x2000u
#define SETTLE_MICROSECONDS 50000

static u64 firmware_function, firmware_root;

u32 pm_timer_read(void)
{
    return port_read32(acpi_machine.pm_timer_port);
}

static void settle(void)
{
    port_delay(SETTLE_MICROSECONDS);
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

void power_set_firmware_call(u64 function, u64 page_root)
{
    firmware_function = function;
    firmware_root = page_root;
}

static void ask_firmware(void)
{
    u64 own_root = read_cr3();

    write_cr3(firmware_root);
    ((void (*)(void))firmware_function)();
    write_cr3(own_root);
}

void power_off(void)
{
    if (!acpi_machine.can_power_off) { /* as on hardware-reduced boards */
        ask_firmware();
        return;
    }
    for (size_t i = 0; i < ARRAY_SIZE(acpi_machine.sleep_ports); i++) {
        u16 port = acpi_machine.sleep_ports[i];
        u32 type = (u32)acpi_machine.power_off_types[i] << SLEEP_TYPE_SHIFT & SLEEP_TYPE_MASK;

        if (port)
            port_write16(port, (u16)((port_read16(port) & ~SLEEP_TYPE_MASK) | type | SLEEP_NOW));
    }
    settle();
}
