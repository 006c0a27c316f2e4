/* The search for a UART, over a made-up PCI bus. The cards' layouts are those that Linux drives. */
#include <stdio.h>
#include <string.h>

#include "arch/io.h"
#include "tests/unit/unit.h"

#define BAR_SIZE    0x4000
#define FIRST_BAR   0x90000000
#define PORT_BASE   0xe000
#define PORT_SIZE   0x100
#define LINE_STATUS 5
#define IDLE        0x60

enum {
    COMMAND = 1,
    CLASS = 2,
    BAR0 = 4,
    CAPABILITIES = 13,
    POWER = 32,
    SLEEP_STATE = 33
};

/* Device N of bus 0. Its BAR is plain memory, in which a UART is an idle line status. */
static struct device {
    u32 config[64];
    _Alignas(u32) u8 bar[BAR_SIZE];
} devices[2];
static u8 ports[PORT_SIZE];
static size_t device_count;
static u32 selected;
static char alarms[512];

static u32 *selected_register(void)
{
    size_t device = bit_field(selected, 23, 11);

    return device < device_count ? &devices[device].config[bit_field(selected, 7, 2)] : NULL;
}

static u32 fake_read32(u16 port)
{
    (void)port;
    return selected_register() ? *selected_register() : UINT32_MAX;
}

static void fake_write32(u16 port, u32 value)
{
    u32 *place = selected_register();
    u64 index = bit_field(selected, 7, 2);

    if (port == 0xcf8)
        selected = value;
    else if (index == BAR0)
        *place = *place & 1 ? (value & -PORT_SIZE) | 1 : value & -BAR_SIZE;
    else if (index == COMMAND)
        *place = (*place & ~UINT16_MAX) | (u16)value;
    else
        *place = value;
    if (port != 0xcf8 && index == SLEEP_STATE)
        place[BAR0 - SLEEP_STATE] = 0; /* waking resets it */
}

static u8 fake_read8(u16 port)
{
    return port / PORT_SIZE == PORT_BASE / PORT_SIZE ? ports[port % PORT_SIZE] : UINT8_MAX;
}

static void fake_write8(u16 port, u8 value)
{
    ports[port % PORT_SIZE] = value;
}

#define port_read32              fake_read32
#define port_write32             fake_write32
#define port_read8               fake_read8
#define port_write8              fake_write8
#define port_delay(microseconds) (void)(microseconds)
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "core/link/uart_search.c"
#include "drivers/pci.c"
#include "drivers/pci_serial.c"
#include "drivers/uart16550.c"
/* NOLINTEND(bugprone-suspicious-include) */

void *kernel_map_physical(u64 address, u64 size, enum caching caching)
{
    struct device *device = &devices[(address - FIRST_BAR) / BAR_SIZE];

    assert_true(address % BAR_SIZE + size <= BAR_SIZE && caching == CACHE_NONE);
    assert_int_equal(device->config[SLEEP_STATE], 0);
    return device->bar + address % BAR_SIZE;
}

void screen_alarm(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    (void)vsnprintf(alarms + strlen(alarms), sizeof(alarms) - strlen(alarms), format, values);
    va_end(values);
}

static int empty_bus(void **state)
{
    (void)state;
    memset(devices, 0, sizeof(devices));
    memset(ports, 0, sizeof(ports));
    device_count = 0;
    alarms[0] = '\0';
    return 0;
}

static struct device *plug_in(u32 vendor, u32 id, u32 class)
{
    struct device *device = &devices[device_count];

    device->config[0] = id << 16 | vendor;
    device->config[CLASS] = class << 16;
    device->config[BAR0] = (u32)(FIRST_BAR + device_count++ * BAR_SIZE);
    return device;
}

static struct device *plug_in_lpss(void)
{
    struct device *device = plug_in(0x8086, 0xa0a8, 0x0780);

    device->bar[(size_t)4 * LINE_STATUS] = IDLE;
    return device;
}

static struct uart_description search(void)
{
    struct found_uart found;

    if (!uart_search(&(struct link_setup_message){.uart_place = UART_ON_PCI}, &found))
        return (struct uart_description){0};
    assert_string_equal(alarms, "");
    return found.description;
}

static void test_ch382_is_found_at_0xc0_and_nothing_before_is_written(void **state)
{
    (void)state;
    plug_in(0x1c00, 0x3253, 0x0700)->config[BAR0] = PORT_BASE | 1;
    ports[0xc0 + LINE_STATUS] = IDLE;
    assert_int_equal(search().address, PORT_BASE + 0xc0);
    assert_memory_equal(ports, (u8[0xc0]){0}, 0xc0);
}

static void test_oxford_card_is_found_at_0x1000_with_its_own_clock(void **state)
{
    (void)state;
    plug_in(0x1415, 0xc158, 0x0700)->bar[0x1000 + LINE_STATUS] = IDLE;

    struct uart_description uart = search();
    assert_int_equal(uart.address, FIRST_BAR + 0x1000);
    assert_int_equal(uart.clock, 16 * 3906250);
}

static void test_multiport_card_goes_before_the_chipsets_uart(void **state)
{
    (void)state;
    plug_in_lpss();
    plug_in(0x1234, 0x5678, 0x0702)->bar[LINE_STATUS] = IDLE;
    assert_int_equal(search().address, FIRST_BAR + BAR_SIZE);
}

static void test_lpss_uart_is_woken_and_taken_out_of_reset(void **state)
{
    struct device *device = plug_in_lpss();

    (void)state;
    device->config[COMMAND] = BIT(20);
    device->config[CAPABILITIES] = 4 * POWER;
    device->config[POWER] = 1;
    device->config[SLEEP_STATE] = 3;

    struct uart_description uart = search();
    assert_int_equal(uart.address, FIRST_BAR);
    assert_int_equal(uart.clock, 100000000);
    assert_true(uart.wide && uart.stride == 4);
    assert_memory_equal(device->bar + 0x200, ((u32[]){0x80010003, 3}), 8);
    assert_int_equal(search().clock, 100000000); /* an early alarm searches before the link does */
}

static void test_running_lpss_uart_keeps_the_firmwares_clock(void **state)
{
    const u32 running[] = {0x25a << 1 | 0x7fff << 16 | 1, 7};
    struct device *device = plug_in_lpss();

    (void)state;
    memcpy(device->bar + 0x200, running, sizeof(running));

    struct uart_description uart = search();
    assert_true(uart.address == FIRST_BAR && uart.clock == 0);
    assert_memory_equal(device->bar + 0x200, running, sizeof(running));
}

static void test_stranger_of_another_class_is_listed_but_not_touched(void **state)
{
    struct device *engine = plug_in(0x8086, 0xa0e0, 0x0780);

    (void)state;
    engine->bar[LINE_STATUS] = IDLE;
    assert_int_equal(search().address, 0);
    assert_int_equal(engine->config[COMMAND], 0);
    assert_non_null(strstr(alarms, "8086:a0e0 at 00:00.0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_ch382_is_found_at_0xc0_and_nothing_before_is_written,
                               empty_bus),
        cmocka_unit_test_setup(test_oxford_card_is_found_at_0x1000_with_its_own_clock, empty_bus),
        cmocka_unit_test_setup(test_multiport_card_goes_before_the_chipsets_uart, empty_bus),
        cmocka_unit_test_setup(test_lpss_uart_is_woken_and_taken_out_of_reset, empty_bus),
        cmocka_unit_test_setup(test_running_lpss_uart_keeps_the_firmwares_clock, empty_bus),
        cmocka_unit_test_setup(test_stranger_of_another_class_is_listed_but_not_touched, empty_bus),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
