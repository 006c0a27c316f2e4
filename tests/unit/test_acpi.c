/* ACPI tables as boards have them and QEMU does not. Offsets are the specification's. */
#include <string.h>

#include "tests/unit/firmware_image.h"
#include "tests/unit/unit.h"

/* clang-format off */
static const u8 madt[] = {
    0, 0, 0, 0, 0, 0, 0, 0,                          /* LAPIC address, flags */
    0, 8, 0, 0, 1, 0, 0, 0,                          /* CPU 0 */
    0, 8, 1, 2, 2, 0, 0, 0,                          /* CPU 2, only hot-pluggable */
    9, 16, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, /* CPU 0 again, as x2APIC */
    9, 16, 0, 0, 4, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, /* CPU 260 */
    9, 16, 0, 0, 255, 255, 255, 255, 1, 0, 0, 0, 0, 0, 0, 0, /* the broadcast id */
    0, 8, 2, 255, 1, 0, 0, 0,                        /* and the same for xAPIC */
    2, 10, 0, 4, 20, 0, 0, 0, 15, 0,                 /* IRQ 4 is GSI 20, level, low */
    1, 0,                                            /* a length of 0 ends the table */
    0, 8, 0, 7, 1, 0, 0, 0,
};
/* clang-format on */

static void parse_with_madt(const char *signature, const void *body, size_t size)
{
    firmware_image_clear();
    firmware_image_add(signature, body, size);
    firmware_image_add("APIC", madt, sizeof(madt));
    firmware_image_parse();
}

static void test_only_enabled_cpus_count_and_each_once(void **state)
{
    (void)state;
    parse_with_madt("OEM1", "", 0);
    assert_int_equal(acpi_machine.cpu_count, 2);
    assert_int_equal(acpi_machine.cpus[1].apic_id, 260);
    assert_int_equal(acpi_machine.suspect_count, 0);
    assert_int_equal(acpi_machine.isa_irqs[3].gsi, 3);
    assert_int_equal(acpi_machine.isa_irqs[4].gsi, 20);
    assert_true(acpi_machine.isa_irqs[4].active_low && acpi_machine.isa_irqs[4].level_triggered);
}

static void test_a_table_with_a_wrong_checksum_is_used_and_named(void **state)
{
    (void)state;
    firmware_image_clear();
    firmware_image_add("APIC", madt, sizeof(madt))[20]++;
    firmware_image_add("SPCR", "", 0)[20]++;
    firmware_image_add("OEMB", "", 0)[20]++; /* never used, so not worth a word */
    firmware_image_parse();
    assert_int_equal(acpi_machine.cpu_count, 2);
    assert_true(acpi_table("SPCR").size);
    assert_int_equal(acpi_machine.suspect_count, 2);
    assert_string_equal(acpi_machine.suspects[0], "APIC");
    assert_string_equal(acpi_machine.suspects[1], "SPCR");
}

static void test_a_table_that_is_longer_than_memory_is_not_used(void **state)
{
    (void)state;
    firmware_image_clear();
    firmware_image_add("APIC", madt, sizeof(madt))[4]++;
    firmware_image_parse();
    assert_int_equal(acpi_machine.cpu_count, 0);
    assert_int_equal(acpi_machine.node_count, 1);
}

static void test_cpus_beyond_the_limit_are_counted(void **state)
{
    u32 many[2 + (MAX_CPUS + 3) * 4] = {0};

    (void)state;
    for (u32 id = 0; id < MAX_CPUS + 3; id++)
        memcpy(&many[2 + id * 4], (u32[]){16 << 8 | 9, id, 1}, 3 * sizeof(u32));
    firmware_image_clear();
    firmware_image_add("APIC", many, sizeof(many));
    firmware_image_parse();
    assert_int_equal(acpi_machine.cpu_count, MAX_CPUS);
    assert_int_equal(acpi_machine.cpus[255].apic_id, 255); /* a real id in an x2APIC entry */
    assert_int_equal(acpi_machine.surplus_cpus, 3);
}

static void test_sparse_domains_become_consecutive_nodes(void **state)
{
    /* clang-format off */
    static const u8 srat[12 + 16 + 24 + 40 + 40] = {
        [12] = 0, 16, 7, 0, 1,                                      /* CPU 0 in domain 7 */
        [28] = 2, 24, 0, 0, 0, 3, 0, 0, 4, 1, 0, 0, 1,              /* CPU 260 in domain 768 */
        [52] = 1, 40, 0, 3, [52 + 12] = 1, [52 + 20] = 2, [52 + 28] = 1, /* 4 to 12 GiB there */
        [92] = 1, 40, 9,                                            /* disabled and empty */
    };
    /* clang-format on */

    (void)state;
    parse_with_madt("SRAT", srat, sizeof(srat));
    assert_int_equal(acpi_machine.node_count, 2);
    assert_int_equal(acpi_machine.cpus[1].node, 1);
    assert_int_equal(acpi_machine.memory_count, 1);
    assert_int_equal(acpi_machine.memory[0].start, 4 * GIB);
    assert_int_equal(acpi_machine.memory[0].end, 12 * GIB);
    assert_int_equal(acpi_machine.memory[0].node, 1);
}

static void test_a_short_fadt_gives_its_timer_and_the_way_to_power_off(void **state)
{
    static const u8 dsdt[] = {0x08, '_', 'S', '5', '_', 0x12, 0x07, 0x04, 0x0a, 0x07, 0x01, 0, 0};
    /* clang-format off */
    static const u8 fadt[116 - 36] = {
        [40 - 36] = FIRST_TABLE_ADDRESS & 0xff, FIRST_TABLE_ADDRESS >> 8,
        [64 - 36] = 0x04, 0x18,
        [76 - 36] = 0x08, 0x18,
    };
    /* clang-format on */

    (void)state;
    firmware_image_clear();
    firmware_image_add("DSDT", dsdt, sizeof(dsdt));
    firmware_image_add("FACP", fadt, sizeof(fadt));
    firmware_image_parse();
    assert_int_equal(acpi_machine.pm_timer_port, 0x1808);
    assert_true(acpi_machine.can_power_off);
    assert_int_equal(acpi_machine.sleep_ports[0], 0x1804);
    assert_memory_equal(acpi_machine.power_off_types, "\7\1", 2);
    assert_int_equal(acpi_machine.reset.address, 0);
}

static void test_dmar_can_ask_for_xapic_mode(void **state)
{
    (void)state;
    parse_with_madt("DMAR", (u8[12]){38, 1}, 12);
    assert_false(acpi_machine.shuns_x2apic);
    parse_with_madt("DMAR", (u8[12]){38, 3}, 12);
    assert_true(acpi_machine.shuns_x2apic);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_enabled_cpus_count_and_each_once),
        cmocka_unit_test(test_a_table_with_a_wrong_checksum_is_used_and_named),
        cmocka_unit_test(test_a_table_that_is_longer_than_memory_is_not_used),
        cmocka_unit_test(test_cpus_beyond_the_limit_are_counted),
        cmocka_unit_test(test_sparse_domains_become_consecutive_nodes),
        cmocka_unit_test(test_a_short_fadt_gives_its_timer_and_the_way_to_power_off),
        cmocka_unit_test(test_dmar_can_ask_for_xapic_mode),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
