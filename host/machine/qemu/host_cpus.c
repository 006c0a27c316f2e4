#include "host/machine/qemu/host_cpus.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#define CPU_FOLDER "%s/system/cpu/cpu%u"

enum core_kinds {
    PERFORMANCE_CORES = 1, /* all, where there is only one kind */
    EFFICIENT_CORES = 2,
    ANY_CORES = PERFORMANCE_CORES | EFFICIENT_CORES,
};

struct preference {
    enum core_kinds kinds;
    bool whole_cores; /* only the first thread of each, so that no two runs share one either */
};

static const struct preference for_program[] = {
    {PERFORMANCE_CORES, true}, {EFFICIENT_CORES, true}, {PERFORMANCE_CORES, false},
    {EFFICIENT_CORES, false},  {ANY_CORES, false},      {0},
};

static const struct preference for_service[] = {
    {EFFICIENT_CORES, true}, {ANY_CORES, true}, {ANY_CORES, false}, {0}};

struct host {
    const char *devices;
    const cpu_set_t *allowed;
    cpu_set_t efficient;
};

/* Of a file that reads like "0-3,8"; empty if there is none. Frees `path`. */
static cpu_set_t read_cpu_list(char *path)
{
    FILE *file = fopen(path, "re");
    char line[4096] = "";
    cpu_set_t set;

    CPU_ZERO(&set);
    if (file && !fgets(line, sizeof(line), file))
        line[0] = '\0';
    for (char *next = line; isdigit((u8)*next); next += *next == ',') {
        unsigned long first = strtoul(next, &next, 10);
        unsigned long last = *next == '-' ? strtoul(next + 1, &next, 10) : first;

        for (unsigned long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, &set);
    }
    if (file)
        fclose(file);
    free(path);
    return set;
}

static cpu_set_t core_of(const struct host *host, unsigned cpu)
{
    return read_cpu_list(xprintf(CPU_FOLDER "/topology/thread_siblings_list", host->devices, cpu));
}

static bool is_first_of_its_core(const struct host *host, unsigned cpu)
{
    cpu_set_t core = core_of(host, cpu);

    for (unsigned sibling = 0; sibling < cpu; sibling++) {
        if (CPU_ISSET(sibling, &core) && CPU_ISSET(sibling, host->allowed))
            return false;
    }
    return true;
}

static bool suits(const struct host *host, unsigned cpu, const struct preference *preference)
{
    enum core_kinds kind = CPU_ISSET(cpu, &host->efficient) ? EFFICIENT_CORES : PERFORMANCE_CORES;

    return CPU_ISSET(cpu, host->allowed) && preference->kinds & kind &&
           (!preference->whole_cores || is_first_of_its_core(host, cpu));
}

/* The lock is on the CPU's own folder: every user's runs see it, and nothing is left behind. */
static void take_if_free(struct host_cpus *taken, const struct host *host, unsigned cpu)
{
    char *path = xprintf(CPU_FOLDER, host->devices, cpu);
    int lock = open(path, O_RDONLY | O_CLOEXEC);
    bool is_free = lock < 0 || !flock(lock, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK;

    free(path);
    for (unsigned i = 0; i < taken->count; i++)
        is_free &= taken->numbers[i] != cpu;
    if (is_free) {
        taken->numbers[taken->count] = cpu;
        taken->locks[taken->count++] = lock;
    } else if (lock >= 0) {
        close(lock);
    }
}

static void give_back_down_to(struct host_cpus *taken, unsigned count)
{
    while (taken->count > count) {
        if (taken->locks[--taken->count] >= 0)
            close(taken->locks[taken->count]);
    }
}

/* CPU 0, which takes most interrupts, comes last. */
static void take_suitable(struct host_cpus *taken, const struct host *host,
                          const struct preference *preference, unsigned count)
{
    for (unsigned i = 1; i <= CPU_SETSIZE && taken->count < count; i++) {
        if (suits(host, i % CPU_SETSIZE, preference))
            take_if_free(taken, host, i % CPU_SETSIZE);
    }
}

/* All the new ones meet the same preference: the first that enough free CPUs do. */
static bool take_up_to(struct host_cpus *taken, const struct host *host,
                       const struct preference *preferences, unsigned count)
{
    unsigned before = taken->count;

    for (const struct preference *preference = preferences; preference->kinds; preference++) {
        take_suitable(taken, host, &(struct preference){preference->kinds, true}, count);
        if (!preference->whole_cores)
            take_suitable(taken, host, preference, count);
        if (taken->count == count)
            return true;
        give_back_down_to(taken, before);
    }
    return false;
}

void host_cpus_take(struct host_cpus *taken, const char *devices, const cpu_set_t *allowed,
                    unsigned count)
{
    const struct host host = {devices, allowed,
                              read_cpu_list(xprintf("%s/cpu_atom/cpus", devices))};

    *taken = (struct host_cpus){.others = *allowed};
    if (!take_up_to(taken, &host, for_program, count - 1) ||
        !take_up_to(taken, &host, for_service, count)) {
        host_cpus_release(taken);
        return;
    }
    for (unsigned i = 0; i < count - 1; i++) {
        cpu_set_t core = core_of(&host, taken->numbers[i]);

        CPU_SET(taken->numbers[i], &core);
        CPU_AND(&core, &core, &taken->others);
        CPU_XOR(&taken->others, &taken->others, &core);
        taken->efficient_count += CPU_ISSET(taken->numbers[i], &host.efficient) != 0;
    }
    CPU_SET(taken->numbers[count - 1], &taken->others);
}

void host_cpus_release(struct host_cpus *taken)
{
    give_back_down_to(taken, 0);
}
