#include "host/cli/off_cpu_options.h"

#include "host/pack/functions.h"
#include "lib/wire/waits.h"

static bool is_wanted, without_heap;

static void take_off_cpu(const struct option_use *use)
{
    static const char *const terms[] = {"noheap", NULL};

    is_wanted = true;
    if (use->value) {
        index_of_word(use, use->value, terms);
        without_heap = true;
    }
}

static const struct option_spec specs[] = {
    {"off-cpu", 0, "[=noheap]",
     "also record each wait, with its reason and its waker, for `report --waits`. With noheap, "
     "malloc is not slowed, and a lock on the heap has no name",
     take_off_cpu, .target = NULL},
    {0},
};

const struct option_group off_cpu_options = {"Time off the CPU", specs, NULL};

static unsigned needs(void)
{
    return is_wanted ? FACILITY_KERNEL : 0;
}

/* A lock is named like any other data. Where --ibs has asked for that, its terms hold. */
static void add_to_job(struct job *job, const struct machine *machine)
{
    (void)machine;
    bake_message(&job->messages, &off_cpu_layout, &(struct off_cpu_message){.is_wanted = true});
    if (!job->settings.data_mappings && !without_heap)
        job_add_heap_probes(job);
    job->settings.data_mappings = true;
}

const struct facility off_cpu_facility = {needs, add_to_job};
