/* The choice of host CPUs for KVM, on made-up copies of /sys/devices. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <ftw.h>

#include "host/machine/qemu/host_cpus.h"
#include "tests/unit/unit.h"

static char devices[64];
static cpu_set_t allowed;

/* Frees `path`. */
static void put_file(char *path, const char *text)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");

    assert_non_null(file);
    fprintf(file, "%s\n", text);
    fclose(file);
    free(path);
}

/* `cores` has the siblings of each CPU, and ends in NULL. */
static void make_host(const char *const *cores, const char *efficient)
{
    snprintf(devices, sizeof(devices), "/tmp/baretrace-devices-XXXXXX");
    assert_non_null(mkdtemp(devices));
    CPU_ZERO(&allowed);
    for (unsigned cpu = 0; cores[cpu]; cpu++) {
        put_file(xprintf("%s/system/cpu/cpu%u/topology/thread_siblings_list", devices, cpu),
                 cores[cpu]);
        CPU_SET(cpu, &allowed);
    }
    if (efficient)
        put_file(xprintf("%s/cpu_atom/cpus", devices), efficient);
}

static void make_laptop(void)
{
    make_host((const char *[]){"0-1", "0-1", "2-3", "2-3", "4", "5", "6", "7", NULL}, "4-7");
}

static void make_desktop(void)
{
    make_host((const char *[]){"0,4", "1,5", "2,6", "3,7", "0,4", "1,5", "2,6", "3,7", NULL}, NULL);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static int remove_host(void **state)
{
    (void)state;
    return nftw(devices, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* `expected` has a digit for each CPU. */
static void take(struct host_cpus *cpus, const char *expected)
{
    host_cpus_take(cpus, devices, &allowed, (unsigned)strlen(expected));
    assert_int_equal(cpus->count, strlen(expected));
    for (unsigned i = 0; i < cpus->count; i++)
        assert_int_equal(cpus->numbers[i], expected[i] - '0');
}

static void test_program_gets_cores_of_one_kind(void **state)
{
    struct host_cpus cpus;

    (void)state;
    make_laptop();
    take(&cpus, "204");
    assert_int_equal(cpus.efficient_count, 0);
    host_cpus_release(&cpus);
    take(&cpus, "4567");
    assert_int_equal(cpus.efficient_count, 3);
    host_cpus_release(&cpus);
    take(&cpus, "245670");
    assert_int_equal(cpus.efficient_count, 4);
    host_cpus_release(&cpus);
}

static void test_runs_at_once_get_different_cores(void **state)
{
    struct host_cpus first, second, third;

    (void)state;
    make_desktop();
    take(&first, "12");
    take(&second, "30");
    host_cpus_take(&third, devices, &allowed, 5);
    assert_int_equal(third.count, 0);
    host_cpus_release(&first);
    take(&third, "12");
    host_cpus_release(&second);
    host_cpus_release(&third);
}

static void test_other_threads_stay_off_the_programs_cores(void **state)
{
    struct host_cpus cpus;

    (void)state;
    make_desktop();
    take(&cpus, "123");
    for (unsigned cpu = 0; cpu < 8; cpu++)
        assert_int_equal(!CPU_ISSET(cpu, &cpus.others), cpu % 4 == 1 || cpu % 4 == 2);
    host_cpus_release(&cpus);
}

static void test_only_allowed_cpus_are_taken(void **state)
{
    struct host_cpus cpus;

    (void)state;
    make_desktop();
    CPU_ZERO(&allowed);
    CPU_SET(1, &allowed);
    CPU_SET(5, &allowed);
    CPU_SET(6, &allowed);
    take(&cpus, "16");
    host_cpus_release(&cpus);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_program_gets_cores_of_one_kind, remove_host),
        cmocka_unit_test_teardown(test_runs_at_once_get_different_cores, remove_host),
        cmocka_unit_test_teardown(test_other_threads_stay_off_the_programs_cores, remove_host),
        cmocka_unit_test_teardown(test_only_allowed_cpus_are_taken, remove_host),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
