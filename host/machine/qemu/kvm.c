#include "host/machine/qemu/kvm.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "host/machine/machine.h"
#include "host/machine/qemu/hardware.h"
#include "host/machine/qemu/installation.h"
#include "host/machine/qemu/qmp.h"
#include "host/util/cache.h"
#include "host/util/log.h"
#include "lib/string.h"

#define KVM_DEVICE     "/dev/kvm"
#define CACHE_KIND     "kvm"
#define PROBE_LIMIT_NS (10 * NS_PER_SECOND)
#define PROBE_MEMORY   (256 * MIB)
#define MOST_LEAVES    256

#define LEAF_FEATURES           7
#define LEAF_INTEL_COUNTERS     0xa
#define LEAF_AMD_FEATURES       0x80000001
#define FEATURE_EBX_PT          BIT(25)
#define COUNTERS_EAX_VERSION    0xff
#define AMD_FEATURE_ECX_IBS     BIT(10)
#define AMD_FEATURE_ECX_PERFCTR BIT(23)

/* The first line of a small file, or nothing. */
static void read_line(const char *path, char *line, int size)
{
    FILE *file = fopen(path, "re");

    if (!file || !fgets(line, size, file))
        line[0] = '\0';
    if (file)
        fclose(file);
}

static struct content_hash key_of_this_boot(void)
{
    struct {
        struct content_hash installation;
        char boot_id[48];
    } key = {.installation = qemu_installation()->identity};

    read_line("/proc/sys/kernel/random/boot_id", key.boot_id, sizeof(key.boot_id));
    return content_hash((struct bytes){(const u8 *)&key, sizeof(key)});
}

/* What went wrong, or "". */
static char *try_booting(void)
{
    const struct qemu_hardware hardware = {true, KVM_CPU_MODEL, 2, 1, PROBE_MEMORY};
    struct qemu_command command = {0};
    struct qemu_ports ports = qemu_add_hardware(&command, &hardware);
    struct qemu_process process;

    qemu_add_stub(&command);
    qemu_spawn(&process, qemu_installation()->program, &command);
    bool boots = qemu_wait_for_stub(&process, PROBE_LIMIT_NS);
    char *fate = qemu_kill(&process);

    qemu_close_ports(ports);
    if (boots)
        fate[0] = '\0';
    return fate;
}

char *kvm_problem(bool distrusts_failure)
{
    if (access(KVM_DEVICE, R_OK | W_OK))
        return errno == ENOENT ? xstrdup("there is no " KVM_DEVICE) : xprintf(KVM_DEVICE ": %m");

    struct content_hash key = key_of_this_boot();
    struct bytes known;
    char *problem = NULL;

    if (cache_read(CACHE_KIND, key, &known)) {
        if (!known.size || !distrusts_failure)
            problem = text_of_bytes(known);
        cache_release(known);
    }
    if (!problem) {
        problem = try_booting();
        cache_write(CACHE_KIND, key, bytes_of_text(problem));
    }
    if (*problem)
        return problem;
    free(problem);
    return NULL;
}

static unsigned facilities_in(const struct kvm_cpuid_entry2 *leaf)
{
    switch (leaf->function) {
    case LEAF_FEATURES:
        return !leaf->index && leaf->ebx & FEATURE_EBX_PT ? FACILITY_PT : 0;
    case LEAF_INTEL_COUNTERS:
        return leaf->eax & COUNTERS_EAX_VERSION ? FACILITY_COUNTERS : 0;
    case LEAF_AMD_FEATURES:
        return (leaf->ecx & AMD_FEATURE_ECX_PERFCTR ? FACILITY_COUNTERS : 0) |
               (leaf->ecx & AMD_FEATURE_ECX_IBS ? FACILITY_IBS : 0);
    default:
        return 0;
    }
}

unsigned kvm_facilities(void)
{
    struct kvm_cpuid2 *table = xcalloc(1, sizeof(*table) + MOST_LEAVES * sizeof(table->entries[0]));
    int device = open(KVM_DEVICE, O_RDWR | O_CLOEXEC);
    unsigned facilities = 0;

    table->nent = MOST_LEAVES;
    if (device >= 0 && !ioctl(device, KVM_GET_SUPPORTED_CPUID, table)) {
        for (u32 i = 0; i < table->nent; i++)
            facilities |= facilities_in(&table->entries[i]);
    }
    if (device >= 0)
        close(device);
    free(table);
    return facilities;
}

static bool is_first_of_its_core(size_t cpu)
{
    char *path = xprintf("/sys/devices/system/cpu/cpu%zu/topology/thread_siblings_list", cpu);
    char siblings[32];

    read_line(path, siblings, sizeof(siblings));
    free(path);
    return !siblings[0] || strtoul(siblings, NULL, 10) == cpu;
}

/* A core of its own if one is left; CPU 0, which takes most interrupts, comes last among equals. */
static size_t take_host_cpu(cpu_set_t *unused)
{
    size_t best = CPU_SETSIZE;

    for (size_t i = 1; i <= CPU_SETSIZE; i++) {
        size_t cpu = i % CPU_SETSIZE;

        if (CPU_ISSET(cpu, unused) &&
            (best == CPU_SETSIZE || (!is_first_of_its_core(best) && is_first_of_its_core(cpu))))
            best = cpu;
    }
    CPU_CLR(best, unused);
    return best;
}

void kvm_pin_cpus(struct qemu_process *process, unsigned cpu_count)
{
    static const char thread_key[] = "\"thread-id\":";
    const char *reply = qmp_execute(process, "query-cpus-fast", "");
    cpu_set_t unused;

    if (sched_getaffinity(0, sizeof(unused), &unused) || (unsigned)CPU_COUNT(&unused) < cpu_count) {
        log_warning("the machine has %u CPUs and this host lends fewer, so they are not pinned",
                    cpu_count);
        return;
    }
    while (reply && CPU_COUNT(&unused) && (reply = strstr(reply + 1, thread_key))) {
        pid_t thread = (pid_t)strtol(reply + strlen(thread_key), NULL, 10);
        size_t cpu = take_host_cpu(&unused);
        cpu_set_t own;

        CPU_ZERO(&own);
        CPU_SET(cpu, &own);
        if (sched_setaffinity(thread, sizeof(own), &own))
            log_warning("cannot pin a CPU of the machine to host CPU %zu: %m", cpu);
    }
}
