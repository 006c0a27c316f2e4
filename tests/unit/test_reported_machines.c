/* Machines that `self-test -o` has described, in tests/machines/. */
#include <glob.h>

#include "drivers/acpi.h"
#include "lib/pmu/caps.h"
#include "tests/unit/reported_machine.h"
#include "tests/unit/unit.h"

#include "boot/memory_map.c" // NOLINT(bugprone-suspicious-include)

#define HYBRID_LEAF 0x1a

static struct boot_info boot;

static u64 usable_memory(const struct reported_machine *machine)
{
    const struct memory_map map = {
        .descriptors = (u8 *)machine->memory_map.items,
        .size = machine->memory_map.count * sizeof(struct reported_range),
        .descriptor_size = sizeof(struct reported_range),
    };
    u64 size = 0;

    boot = (struct boot_info){0};
    memory_map_convert(&map, &boot);
    for (size_t i = 0; i < boot.range_count; i++) {
        if (boot.ranges[i].kind != BOOT_MEMORY_RESERVED)
            size += boot.ranges[i].end - boot.ranges[i].start;
    }
    return size;
}

static void test_each_machine_has_what_the_kernel_needs(void **state)
{
    glob_t files;

    (void)state;
    assert_int_equal(glob("tests/machines/*.txt", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct reported_machine machine = reported_machine_load(files.gl_pathv[i]);

        assert_true(machine.core_kinds.count && acpi_machine.cpu_count &&
                    acpi_machine.ioapic_count);
        for (size_t kind = 0; kind < machine.core_kinds.count; kind++)
            assert_true(cpuid_features(&machine.core_kinds.items[kind]).nx);
        assert_true(usable_memory(&machine) >= 128 * MIB);
        assert_true(boot.trampoline);
        reported_machine_free(&machine);
    }
    globfree(&files);
}

/* From `self-test --machine intel:alderlake --numa 2 --memory 6G`; the addresses are q35's. */
static void test_qemu_is_found_as_it_was_started(void **state)
{
    struct reported_machine machine = reported_machine_load("tests/machines/qemu-hybrid.txt");
    const struct cpuid_table *kinds = machine.core_kinds.items;

    (void)state;
    assert_int_equal(machine.core_kinds.count, 2);
    assert_int_equal(cpuid_identity(&kinds[0]).vendor, VENDOR_INTEL);
    assert_int_not_equal(cpuid_get(&kinds[0], HYBRID_LEAF, 0).eax,
                         cpuid_get(&kinds[1], HYBRID_LEAF, 0).eax);
    assert_int_not_equal(pmu_caps_of(&kinds[1]).design, DESIGN_NONE);

    assert_int_equal(acpi_machine.cpu_count, 3);
    assert_int_equal(acpi_machine.node_count, 2);
    assert_int_equal(acpi_machine.hpet, 0xfed00000);
    assert_int_equal(acpi_machine.isa_irqs[0].gsi, 2);
    assert_true(acpi_machine.can_power_off);

    assert_in_range(usable_memory(&machine), 6 * GIB - 16 * MIB, 6 * GIB);
    reported_machine_free(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_machine_has_what_the_kernel_needs),
        cmocka_unit_test(test_qemu_is_found_as_it_was_started),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
