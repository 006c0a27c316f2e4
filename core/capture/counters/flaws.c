#include "core/capture/counters/flaws.h"

#include "core/capture/counters/plan.h"
#include "core/link/notes.h"
#include "lib/pmu/events.h"

static void warn_of_stalled_counters(void)
{
    unsigned most = 0;

    for_each_program_cpu(cpu)
        most = MAX(most, pmu_counter_count(counters_of[cpu->index]->stalled));
    if (most)
        run_warn("the host holds %u of the counters, so the others take the events; under KVM, "
                 "`sysctl kernel.nmi_watchdog=0` on the host frees one",
                 most);
}

static void warn_of_errata(const struct counter_request_message *request)
{
    const struct cpu_counters *own = counters_of[0];
    const char *name = (const char *)request->name.data;

    if (pmc_leaks_to_sibling(&own->bank.errata, plan_code_on(own, request)) && plan_uses_siblings())
        run_warn("%s also adds to the counts of the SMT sibling on this processor (erratum "
                 "HSD29), so any count may be wrong; give --cpus one thread of each core",
                 name);
    if (pmu_has_stand_in(&own->bank.caps, (enum generic_event)request->generic))
        run_warn("%s includes branches that never retire on this processor (erratum AAJ80)", name);
}

void counters_warn_of_flaws(void)
{
    if (!counter_plan.has_setup || !counter_plan.count || !plan_is_first_run())
        return;
    warn_of_stalled_counters();
    for (size_t i = 0; i < counter_plan.count; i++) {
        if (counter_plan.events[i].pass != PASS_NEVER)
            warn_of_errata(&counter_plan.events[i].request);
    }
}
