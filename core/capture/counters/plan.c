#include "core/capture/counters/plan.h"

#include "core/base/job.h"
#include "core/capture/counters/precision.h"
#include "core/capture/facility.h"
#include "core/link/notes.h"
#include "core/link/outbox.h"
#include "core/memory/heap.h"
#include "lib/pmu/constraints.h"
#include "lib/pmu/events.h"
#include "lib/pmu/placement.h"
#include "lib/string.h"

struct counter_plan counter_plan JOB_STATE;

static const struct failure *keep_text(struct bytes *text)
{
    text->data = (const u8 *)heap_copy_text(*text);
    return text->data ? NULL : refuse_for_memory("the job");
}

static bool can_follow(const struct counter_request_message *request)
{
    if (!counter_plan.count || !request->joins_previous || request->period)
        return false;

    const struct planned_event *leader =
        &counter_plan.events[plan_leader_of(counter_plan.count - 1)];

    return leader->request.period && !leader->request.precision;
}

static const struct failure *accept_request(const struct frame *frame)
{
    struct counter_request_message request;

    if (!message_decode(&counter_request_layout, frame, &request) ||
        request.generic >= GENERIC_EVENT_COUNT || request.frequency > MAX_FREQUENCY ||
        request.precision > (request.period ? PRECISION_EVEN : PRECISION_NONE) ||
        request.least_latency > PEBS_MOST_LATENCY ||
        (request.is_follower && !can_follow(&request)) ||
        ((request.period || request.frequency) && request.period < SHORTEST_PERIOD))
        return refuse("the job has an event that this kernel does not understand; write the "
                      "image again with the same baretrace");
    if (counter_plan.count == MAX_COUNTER_REQUESTS)
        return refuse("a job can have at most %d events", MAX_COUNTER_REQUESTS);
    counter_plan.events[counter_plan.count] = (struct planned_event){request, .pass = PASS_NEVER};
    return keep_text(&counter_plan.events[counter_plan.count++].request.name);
}

const struct failure *plan_configure(const struct frame *frame)
{
    struct counter_setup_message setup;

    if (frame->type == MSG_COUNTER_REQUEST)
        return accept_request(frame);
    if (!message_decode(&counter_setup_layout, frame, &setup))
        return facility_refuse_message(frame);
    heap_free((void *)counter_plan.setup.model.data); /* the last set-up holds */
    counter_plan.has_setup = true;
    counter_plan.setup = setup;
    return keep_text(&counter_plan.setup.model);
}

void plan_release(void)
{
    heap_free((void *)counter_plan.setup.model.data);
    for (size_t i = 0; i < counter_plan.count - counter_plan.topdown_count; i++)
        heap_free((void *)counter_plan.events[i].request.name.data);
}

size_t plan_leader_of(size_t request)
{
    while (counter_plan.events[request].request.is_follower)
        request--;
    return request;
}

bool plan_uses_siblings(void)
{
    for_each_program_cpu(cpu) {
        for_each_program_cpu(other) {
            if (other != cpu && cpus_share_core(cpu, other))
                return true;
        }
    }
    return false;
}

static bool is_of_topdown(const struct planned_event *event)
{
    return event >= counter_plan.events + counter_plan.count - counter_plan.topdown_count;
}

static const char *name_of(const struct planned_event *event)
{
    return (const char *)event->request.name.data;
}

static u64 second_asked(const struct pmu_caps *caps, const struct counter_request_message *request)
{
    return caps->core == CORE_MAIN ? request->main_second : request->efficient_second;
}

/* 0 if it is not for this kind of core. */
static u64 code_asked(const struct pmu_caps *caps, const struct counter_request_message *request)
{
    if (!(request->cores & BIT(caps->core)))
        return 0;
    if (request->generic)
        return pmu_generic_code(caps, (enum generic_event)request->generic);
    return second_register_complete(
        caps->rules, caps->core == CORE_MAIN ? request->main_code : request->efficient_code,
        second_asked(caps, request));
}

u64 plan_code_on(const struct cpu_counters *own, const struct counter_request_message *request)
{
    u64 code = code_asked(&own->bank.caps, request);

    if (own->health == COUNTERS_ABSENT || !(request->cores & BIT(own->bank.caps.core)))
        return 0;
    if (!second_register_suits(own->bank.caps.rules, code, second_asked(&own->bank.caps, request)))
        return 0;
    if (request->precision)
        return precision_code_on(own, request, code);
    return pmu_counters_for(&own->bank.caps, code) ? code : 0;
}

bool plan_sample_cycles(void)
{
    struct counter_request_message cycles = {
        .generic = GENERIC_CYCLES,
        .cores = ALL_CORE_KINDS,
        .rings = RING_USER | RING_KERNEL,
        .period = SHORTEST_TIMED_PERIOD,
        .frequency = job.frequency,
        .name = bytes_of_text(generic_names[GENERIC_CYCLES].name),
    };

    for_each_program_cpu(cpu) {
        const struct cpu_counters *own = counters_of[cpu->index];

        if (own->health != COUNTERS_INTERRUPT || !plan_code_on(own, &cycles))
            return false;
    }
    if (keep_text(&cycles.name))
        return false;
    counter_plan.events[counter_plan.count++] = (struct planned_event){cycles, .pass = PASS_NEVER};
    return true;
}

/* `taken` counts the counters. The placement holds no more than a bank can. */
static void want_counter(const struct cpu_counters *own, struct placement *placement, size_t *taken,
                         u8 request, u64 code)
{
    const struct pmu_caps *caps = &own->bank.caps;
    enum precision precision = request == REQUEST_OF_HELPER
                                   ? PRECISION_NONE
                                   : (enum precision)counter_plan.events[request].request.precision;

    *taken += pmu_needs_pair(caps, code) ? 2 : 1;
    if (*taken > MAX_BANK_COUNTERS)
        return;
    placement->requests[placement->count] = request;
    placement->codes[placement->count] = code;
    placement->choices[placement->count++] =
        precision ? pebs_counters_for(caps, &own->pebs.caps, code, precision)
                  : pmu_counters_for(caps, code);
}

bool plan_place(const struct cpu_counters *own, u64 pass, struct placement *placement)
{
    const struct pmu_caps *caps = &own->bank.caps;
    size_t taken = 0;

    *placement = (struct placement){0};
    for (size_t i = 0; i < counter_plan.count; i++) {
        u64 code = plan_code_on(own, &counter_plan.events[i].request);
        u64 helper = pebs_helper_code(caps->pebs_design, code);

        if (counter_plan.events[i].pass != pass || !code)
            continue;
        code = second_register_claim(placement->second_values, caps->rules, code,
                                     second_asked(caps, &counter_plan.events[i].request));
        if (!code)
            return false;
        if (helper)
            want_counter(own, placement, &taken, REQUEST_OF_HELPER, helper);
        want_counter(own, placement, &taken, (u8)i, code);
    }
    return taken <= MAX_BANK_COUNTERS && pmu_place(caps, placement->codes, placement->choices,
                                                   placement->count, placement->counters);
}

static const struct failure *check_model(void)
{
    struct bytes wanted = counter_plan.setup.model;
    const struct pmu_caps *caps = &counters_of[0]->bank.caps;

    if (!wanted.size || (caps->model && bytes_equal(wanted, bytes_of_text(caps->model->name))))
        return NULL;
    if (caps->model && bytes_equal(wanted, bytes_of_text("westmere")) &&
        !strcmp(caps->model->name, "westmere-ep")) {
        run_warn("the job's events are for westmere, and some mem_uncore_retired events differ on "
                 "this processor; use --cpu westmere-ep");
        return NULL;
    }
    return refuse("the job's events are for %s, and this processor is %s (family 0x%x, model "
                  "0x%x); write the image again with another --cpu",
                  (const char *)wanted.data, caps->model ? caps->model->name : "another",
                  caps->cpu.family, caps->cpu.model);
}

static const struct failure *check_sampling(const struct cpu_counters *own,
                                            const struct planned_event *event)
{
    if (own->health != COUNTERS_INTERRUPT)
        return refuse("%s cannot be sampled: this machine's counters count but never "
                      "interrupt; use `stat`, or leave out -e for timed samples",
                      name_of(event));
    if (pmu_needs_pair(&own->bank.caps, plan_code_on(own, &event->request)))
        return refuse("%s takes a pair of counters, and cannot be sampled; use `stat`",
                      name_of(event));
    return NULL;
}

/* NULL unless a second register is why it cannot be counted. */
static const struct failure *refuse_for_second_register(const struct planned_event *event)
{
    for_each_program_cpu(cpu) {
        const struct pmu_caps *caps = &counters_of[cpu->index]->bank.caps;
        u64 code = code_asked(caps, &event->request), value = second_asked(caps, &event->request);
        u64 bits = second_register_bits(caps->rules, code);

        if (!(event->request.cores & BIT(caps->core)))
            continue;
        if (bits && !value)
            return refuse("%s cannot be counted: it needs a second register; give its value with "
                          "offcore_rsp= or frontend=",
                          name_of(event));
        if (bits && value & ~bits)
            return refuse("%s cannot be counted: its second register has only the bits 0x%lx",
                          name_of(event), bits);
        if (!bits && value)
            return refuse("%s cannot be counted: this processor has no second register for it",
                          name_of(event));
        if (!bits && pmu_needs_second_register(caps->rules, code))
            return refuse("%s cannot be counted: it needs a second register, which baretrace does "
                          "not program for that",
                          name_of(event));
    }
    return NULL;
}

static const struct failure *refuse_missing(const struct planned_event *event)
{
    const struct pmu_caps *caps = &counters_of[0]->bank.caps;

    if (counters_of[0]->health == COUNTERS_ABSENT)
        return refuse("%s cannot be counted: this machine has no performance counters; use "
                      "--machine intel or amd",
                      name_of(event));

    bool exists = pmu_counters_for(caps, code_asked(caps, &event->request));
    const struct failure *failure =
        event->request.precision ? precision_refuse(&event->request, exists) : NULL;

    if (failure)
        return failure;
    failure = refuse_for_second_register(event);
    if (failure)
        return failure;
    if (event->request.cores == BIT(CORE_EFFICIENT))
        return refuse("%s cannot be counted: none of the program's CPUs is an E-core that has "
                      "it; see --cpus, and `baretrace list`",
                      name_of(event));
    return refuse("%s cannot be counted: this processor has no such event; `baretrace list` "
                  "shows what it has",
                  name_of(event));
}

/* Finds whether any CPU counts it. It is a failure if none does and the event is needed. */
static const struct failure *check_event(const struct planned_event *event, bool *is_available)
{
    size_t able = 0;

    if (event->is_forwarded)
        return NULL;
    for_each_program_cpu(cpu) {
        const struct cpu_counters *own = counters_of[cpu->index];
        u64 code = plan_code_on(own, &event->request);

        if (!code)
            continue;
        if (pmu_counts_for_package(&own->bank.caps, code) && program_cpu_count > 1)
            return refuse(
                "%s is the northbridge's, whose counters all cores share; count it with --cpus 1",
                name_of(event));

        const struct failure *failure = event->request.period ? check_sampling(own, event) : NULL;
        if (failure)
            return failure;
        able++;
    }
    if (able && able < program_cpu_count && plan_is_first_run() && !is_of_topdown(event))
        run_warn("%s is counted on only %zu of the %zu CPUs, since the cores differ",
                 name_of(event), able, program_cpu_count);
    if (!able && event->request.precision && event->request.is_optional && plan_is_first_run())
        run_warn("%s is left out: this processor cannot sample it beside the loads",
                 name_of(event));
    *is_available = able;
    return able || event->request.is_optional ? NULL : refuse_missing(event);
}

static bool fits_everywhere(u64 pass)
{
    struct placement placement;

    for_each_program_cpu(cpu) {
        if (!plan_place(counters_of[cpu->index], pass, &placement))
            return false;
    }
    return true;
}

static void move_group(size_t first, size_t end, u64 available, u8 pass)
{
    for (size_t i = first; i < end; i++)
        counter_plan.events[i].pass = available & BIT(i) ? pass : PASS_NEVER;
}

/* Into the first pass that has room, which may be a new one. */
static const struct failure *place_group(size_t first, size_t end, u64 *pass_count)
{
    const char *name = name_of(&counter_plan.events[first]);
    u64 available = 0;

    for (size_t i = first; i < end; i++) {
        bool is_available = false;
        const struct failure *failure = check_event(&counter_plan.events[i], &is_available);

        if (failure)
            return failure;
        available |= is_available ? BIT(i) : 0;
    }
    for (u64 pass = 0; pass <= *pass_count; pass++) {
        move_group(first, end, available, (u8)pass);
        if (!fits_everywhere(pass))
            continue;
        *pass_count = MAX(*pass_count, pass + 1);
        if (!pass || counter_plan.setup.may_repeat)
            return NULL;
        if (counter_plan.setup.interval_ns)
            return refuse("no counter is left for %s, and -I takes one run; ask for fewer events",
                          name);
        if (is_of_topdown(&counter_plan.events[first]))
            return refuse("--topdown needs more counters than one run has; use `stat`, which "
                          "repeats the run");
        return refuse("no counter is left for %s; ask for fewer events, or use `record` or "
                      "`stat`, which repeat the run",
                      name);
    }
    return refuse("the group that starts with %s needs more counters than there are; split it",
                  name);
}

static const struct failure *place_groups(size_t first, size_t last_end, u64 *pass_count)
{
    const struct failure *failure = NULL;

    for (size_t end; !failure && first < last_end; first = end) {
        const struct planned_event *leader = &counter_plan.events[first];

        for (end = first + 1; end < last_end; end++) {
            if (!counter_plan.events[end].request.joins_previous)
                break;
        }
        failure = place_group(first, end, pass_count);
        move_group(end, end + leader->metric_count, UINT64_MAX, leader->pass);
        end += leader->metric_count;
    }
    return failure;
}

/* The events of top-down go first, so that its first level has one run to itself. */
const struct failure *plan_make(void)
{
    u8 passes[MAX_COUNTER_REQUESTS];
    struct counter_plan_message message = {1, {passes, counter_plan.count}};
    size_t asked = counter_plan.count - counter_plan.topdown_count;
    const struct failure *failure = check_model();

    failure = failure ?: place_groups(asked, counter_plan.count, &message.pass_count);
    failure = failure ?: place_groups(0, asked, &message.pass_count);
    if (failure)
        return failure;
    for (size_t i = 0; i < counter_plan.count; i++)
        passes[i] = counter_plan.events[i].pass;
    outbox_describe(&counter_plan_layout, &message);
    return NULL;
}
