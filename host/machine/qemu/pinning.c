#include "host/machine/qemu/pinning.h"

#include <stdlib.h>
#include <string.h>

#include "host/machine/qemu/qmp.h"

/* Returns how many QEMU has named. */
static unsigned find_cpu_threads(struct qemu_process *process, pid_t *threads, unsigned most)
{
    static const char key[] = "\"thread-id\":";
    const char *reply = qmp_execute(process, "query-cpus-fast", "");
    const char *entry = reply ? strstr(reply, key) : NULL;
    unsigned count = 0;

    for (; entry && count < most; entry = strstr(entry + 1, key))
        threads[count++] = (pid_t)strtol(entry + strlen(key), NULL, 10);
    return count;
}

static bool pin_threads(const struct host_cpus *cpus, const pid_t *threads)
{
    thread_list all = threads_beside(threads[0]); /* the process that we started may be a wrapper */

    for (size_t i = 0; i < all.count; i++)
        sched_setaffinity(all.items[i], sizeof(cpus->others), &cpus->others);
    free(all.items);
    sched_setaffinity(0, sizeof(cpus->others), &cpus->others);
    for (unsigned i = 0; i < cpus->count; i++) {
        cpu_set_t own;

        CPU_ZERO(&own);
        CPU_SET(cpus->numbers[i], &own);
        if (sched_setaffinity(threads[i], sizeof(own), &own))
            return false;
    }
    return true;
}

void pinning_begin(struct pinning *pinning, struct qemu_process *process, unsigned cpu_count)
{
    struct host_cpus *cpus = &pinning->cpus;
    pid_t threads[QEMU_MAX_CPUS] = {0};
    unsigned count = find_cpu_threads(process, threads, cpu_count);

    if (count && !sched_getaffinity(0, sizeof(pinning->own_before), &pinning->own_before))
        host_cpus_take(cpus, HOST_DEVICES, &pinning->own_before, count);
    if (!count || !cpus->count) {
        pinning->warning =
            xprintf("the machine's %u CPUs are not pinned: this host lends fewer, or "
                    "other runs hold them",
                    cpu_count);
    } else if (!pin_threads(cpus, threads)) {
        char *warning = xprintf("the machine's CPUs are not pinned: %m");

        pinning_end(pinning);
        pinning->warning = warning;
    } else if (cpus->efficient_count) {
        pinning->warning = xprintf("the host's E-cores ran %u of the program's %u CPUs; `taskset` "
                                   "chooses the cores",
                                   cpus->efficient_count, count - 1);
    }
}

void pinning_end(struct pinning *pinning)
{
    if (pinning->cpus.count)
        sched_setaffinity(0, sizeof(pinning->own_before), &pinning->own_before);
    host_cpus_release(&pinning->cpus);
    free(pinning->warning);
    pinning->warning = NULL;
}
