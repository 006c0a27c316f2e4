/*
 * UARTs that QEMU cannot show: in memory, with other strides and clocks. Offsets are Microsoft's.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "drivers/acpi_serial.h"
#include "lib/link/serial.h"

static void put(u8 *table, size_t offset, u64 value, size_t size)
{
    memcpy(table + offset, &value, size);
}

static void put_memory_address(u8 *table, size_t offset, u8 bit_width, u8 access_size)
{
    table[offset + 1] = bit_width;
    table[offset + 3] = access_size;
    put(table, offset + 4, 0xfe032000, 8);
}

static void test_spcr_gives_stride_access_clock_and_exact_baud(void **state)
{
    u8 table[88] = {[36] = 0x12, [58] = 7};
    struct uart_description uart;

    put_memory_address(table, 40, 32, 1);
    put(table, 76, 48000000, 4);
    put(table, 80, 3000000, 4);
    assert_true(spcr_uart((struct bytes){table, sizeof(table)}, &uart));
    assert_true(uart.in_memory && !uart.wide && uart.address == 0xfe032000 && uart.stride == 4);
    assert_true(uart.clock == 48000000 && uart.baud == 3000000);

    assert_true(spcr_uart((struct bytes){table, 76}, &uart));
    assert_true(uart.clock == 0 && uart.baud == 115200);
}

static void test_spcr_of_another_uart_or_none_is_passed_over(void **state)
{
    u8 table[80] = {0};
    struct uart_description uart;

    assert_false(spcr_uart((struct bytes){table, sizeof(table)}, &uart));
    put_memory_address(table, 40, 32, 3);
    table[36] = 3; /* an Arm PL011 */
    assert_false(spcr_uart((struct bytes){table, sizeof(table)}, &uart));
    assert_false(spcr_uart((struct bytes){0}, &uart));
}

static void test_dbg2_finds_the_uart_behind_a_usb_port(void **state)
{
    u8 table[124] = {[36] = 44, [40] = 2, [45] = 40, [62] = 22, [85] = 40, [102] = 22};
    struct uart_description uart;

    put(table, 44 + 12, 0x8002, 2);
    put(table, 44 + 22 + 4, 0x1000, 8);
    put(table, 84 + 12, 0x8000, 2);
    put_memory_address(table, 84 + 22, 8, 3);
    assert_true(dbg2_uart((struct bytes){table, sizeof(table)}, &uart));
    assert_true(uart.wide && uart.address == 0xfe032000 && uart.stride == 4);

    table[45] = 0;
    put(table, 40, UINT32_MAX, 4);
    assert_false(dbg2_uart((struct bytes){table, sizeof(table)}, &uart));
}

static void test_divisor_is_the_nearest_within_three_percent(void **state)
{
    assert_int_equal(uart_divisor_for(1843200, 9600), 12);
    assert_int_equal(uart_divisor_for(48000000, 3000000), 1);
    assert_int_equal(uart_divisor_for(48000000, 115200), 26);
    assert_int_equal(uart_divisor_for(48000000, 921600), 0); /* 3 would give 1,000,000 */
    assert_int_equal(uart_divisor_for(1843200, 3000000), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_spcr_gives_stride_access_clock_and_exact_baud),
        cmocka_unit_test(test_spcr_of_another_uart_or_none_is_passed_over),
        cmocka_unit_test(test_dbg2_finds_the_uart_behind_a_usb_port),
        cmocka_unit_test(test_divisor_is_the_nearest_within_three_percent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
