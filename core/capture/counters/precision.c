#include "core/capture/counters/precision.h"

#include "lib/ibs/registers.h"
#include "lib/pmu/events.h"

#define CODE_AMD_CYCLES    0x0076
#define CODE_AMD_MICRO_OPS 0x00c1

static const char *name_of(const struct counter_request_message *request)
{
    return (const char *)request->name.data;
}

static bool is_of_timed_loads(const struct counter_request_message *request)
{
    return request->generic == GENERIC_L1D_LOADS && request->least_latency;
}

static bool is_of_stores(const struct counter_request_message *request)
{
    return request->generic == GENERIC_L1D_STORES;
}

u64 precision_code_on(const struct cpu_counters *own, const struct counter_request_message *request,
                      u64 code)
{
    const struct pmu_caps *caps = &own->bank.caps;
    enum precision precision = (enum precision)request->precision;

    if (is_of_timed_loads(request))
        code = own->pebs.caps.has_addresses ? pebs_timed_load_code(caps->pebs_design) : 0;
    else if (is_of_stores(request))
        code = pebs_store_code(caps->pebs_design) ?: code;
    /* In format 1, loads and stores need the same counter. */
    if (is_of_stores(request) && request->is_optional &&
        own->pebs.caps.format < PEBS_FIRST_EXACT_FORMAT)
        return 0;
    code = pebs_precise_form(caps->pebs_design, code, precision);
    return pebs_counters_for(caps, &own->pebs.caps, code, precision) ? code : 0;
}

const struct failure *precision_refuse(const struct counter_request_message *request,
                                       bool exists_plainly)
{
    const struct cpu_counters *own = counters_of[0];
    const struct pebs_caps *pebs = &own->pebs.caps;
    enum precision best = pebs_best_precision(&own->bank.caps, pebs);
    const char *name = name_of(request);

    if (pebs->presence != PEBS_PRESENT)
        return refuse(
            "%s cannot be sampled precisely: %s%s", name, pebs_why_absent(&own->bank.caps, pebs),
            request->least_latency ? "; use --machine intel or amd" : "; leave out the p");
    if (request->precision > best)
        return refuse("%s cannot be sampled: this processor's PEBS reaches only :%s", name,
                      best == PRECISION_STEADY ? "p" : "pp");
    if (is_of_timed_loads(request) && !pebs->has_addresses)
        return refuse("%s cannot be sampled: this machine's PEBS has no adaptive groups, as under "
                      "KVM, and so gives no addresses",
                      name);
    if (is_of_timed_loads(request) && !pebs_timed_load_code(own->bank.caps.pebs_design))
        return refuse("%s cannot be sampled: no event of load latency is known for this processor",
                      name);
    if (!exists_plainly && !is_of_timed_loads(request))
        return NULL;
    if (request->precision == PRECISION_EVEN)
        return refuse("%s cannot be sampled: PEBS takes that event on no counter that spreads "
                      "samples evenly; use :pp, or no p",
                      name);
    return refuse("%s cannot be sampled precisely: this processor's PEBS takes only cycles and "
                  "events of retired instructions; leave out the p",
                  name);
}

void precision_describe(const struct counter_request_message *request, struct event_message *event)
{
    for_each_program_cpu(cpu) {
        const struct cpu_counters *own = counters_of[cpu->index];
        const struct pebs_caps *pebs = &own->pebs.caps;
        enum precision best = pebs_best_precision(&own->bank.caps, pebs);

        event->precision =
            MAX(event->precision, MIN(MAX(request->precision, PRECISION_EXACT), best));
        event->has_accesses |= pebs->has_addresses && pebs_access_of(own->bank.caps.pebs_design,
                                                                     plan_code_on(own, request));
    }
    event->source = bytes_of_text("PEBS NMI");
}

/* As in perf: cycles and micro-ops, which IBS counts itself. Beyond it, loads and stores together.
 */
static const struct failure *
forward(struct ibs_message *asked, const struct counter_request_message *request, bool is_of_memory)
{
    bool counts_cycles =
        request->generic == GENERIC_CYCLES || request->main_code == CODE_AMD_CYCLES;

    if (!counts_cycles && !is_of_memory && request->main_code != CODE_AMD_MICRO_OPS)
        return refuse("%s cannot be sampled precisely: AMD's IBS serves only cycles:p, r0c1:p "
                      "(micro-ops) and --mem",
                      name_of(request));
    if (request->precision == PRECISION_EVEN || !(request->rings & RING_USER))
        return refuse("%s cannot be sampled: AMD's IBS takes neither :ppp nor :k",
                      name_of(request));
    if (request->least_latency > PEBS_LEAST_LATENCY)
        return refuse("ldlat is Intel's; on AMD, filter with --ibs=mem,src=SOURCES");
    if (asked->op_period)
        return refuse("%s cannot be sampled: on AMD it takes the op sampler of IBS, and there is "
                      "only one; ask for one of --ibs, --mem and a precise event",
                      name_of(request));
    asked->op_period = align_down(request->period + IBS_PERIOD_STEP / 2, IBS_PERIOD_STEP);
    if (request->frequency)
        asked->op_period = SHORTEST_TIMED_PERIOD;
    if (!is_of_memory)
        asked->counting = counts_cycles ? IBS_COUNT_CYCLES : IBS_COUNT_OPS;
    asked->accesses_only = is_of_memory;
    asked->user_only |= request->rings == RING_USER;
    return NULL;
}

const struct failure *precision_forward_to_ibs(struct ibs_message *asked,
                                               const struct counter_request_message **request)
{
    struct planned_event *end = counter_plan.events + counter_plan.count;

    *request = NULL;
    if (cpuid_identity(&this_cpu()->cpuid).vendor != VENDOR_AMD)
        return NULL;
    for (struct planned_event *event = counter_plan.events; event < end; event++) {
        if (!event->request.precision || event->is_forwarded)
            continue;

        bool is_of_memory = is_of_timed_loads(&event->request) && event + 1 < end &&
                            is_of_stores(&event[1].request) && event[1].request.precision;
        const struct failure *failure = forward(asked, &event->request, is_of_memory);

        if (failure)
            return failure;
        event[0].is_forwarded = event[is_of_memory].is_forwarded = true;
        *request = &event->request;
    }
    if (*request && counter_plan.setup.pass) { /* the first run has sampled it */
        *request = NULL;
        asked->op_period = 0;
    }
    return NULL;
}
