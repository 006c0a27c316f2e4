#include "core/capture/counters/topdown.h"

#include "core/link/outbox.h"
#include "drivers/perf_metrics.h"
#include "lib/string.h"

#define REFUSAL "--topdown is not possible: "

void topdown_find_design(struct cpu_counters *own, u64 capabilities)
{
    if (!counter_plan.setup.topdown_level || own->health == COUNTERS_ABSENT)
        return;
    own->topdown = topdown_design_of(&own->bank.caps, capabilities);
    if (!topdown_methods[own->topdown].metric_count)
        return;
    if (perf_metrics_exist())
        own->bank.caps.fixed |= SLOTS_COUNTER;
    else
        own->topdown = TOPDOWN_NONE;
}

static const struct failure *refuse_cpu(const struct cpu_counters *own)
{
    const struct pmu_caps *caps = &own->bank.caps;

    if (own->health == COUNTERS_ABSENT)
        return refuse(REFUSAL "this machine has no performance counters; use --machine intel or "
                              "amd:zen4");
    return refuse(REFUSAL "this processor (%s, family 0x%x, model 0x%x) has no known way to count "
                          "slots; it takes Intel from Sandy Bridge or Tremont, or AMD from Zen 4",
                  caps->model ? caps->model->name : "unknown", caps->cpu.family, caps->cpu.model);
}

static bool is_needed(const struct topdown_event *event)
{
    if (event->need == NEEDED_WITH_SIBLINGS)
        return plan_uses_siblings();
    return event->need == NEEDED_ALWAYS || counter_plan.setup.topdown_level > 1;
}

/* A metric has a column in the tallies like any event, but no counter and so no code. */
static const struct failure *add_input(struct topdown_message *message, u8 *inputs,
                                       enum topdown_input input, u64 code, unsigned metric_count)
{
    if (counter_plan.count == MAX_COUNTER_REQUESTS)
        return refuse(REFUSAL "a job can have at most %d events, with its own; ask for fewer",
                      MAX_COUNTER_REQUESTS);
    counter_plan.events[counter_plan.count++] = (struct planned_event){
        .request = {.main_code = code,
                    .efficient_code = code,
                    .cores = message->cores,
                    .rings = message->rings,
                    .name = bytes_of_text("--topdown")},
        .pass = PASS_NEVER,
        .metric_count = (u8)metric_count,
    };
    counter_plan.topdown_count++;
    inputs[message->inputs.size++] = (u8)input;
    return NULL;
}

static const struct failure *add_events(const struct cpu_counters *own)
{
    const struct topdown_method *method = &topdown_methods[own->topdown];
    const struct topdown_event *event = method->events;
    u8 inputs[INPUT_COUNT];
    struct topdown_message message = {
        .design = own->topdown,
        .cores = own->bank.caps.is_hybrid ? BIT(own->bank.caps.core) : ALL_CORE_KINDS,
        .rings = counter_plan.setup.topdown_rings,
        .first_request = counter_plan.count,
        .inputs = {inputs, 0},
    };
    const struct failure *failure =
        add_input(&message, inputs, event->input, event->code, method->metric_count);

    for (unsigned metric = 0; !failure && metric < method->metric_count; metric++)
        failure = add_input(&message, inputs, (enum topdown_input)metric, 0, 0);
    for (event++; !failure && event->need; event++) {
        if (is_needed(event))
            failure = add_input(&message, inputs, event->input, event->code, 0);
    }
    if (!failure)
        outbox_describe(&topdown_layout, &message);
    return failure;
}

const struct failure *topdown_add_to_plan(void)
{
    const struct cpu_counters *first_of_kind[CORE_KIND_COUNT] = {0};
    const struct failure *failure = NULL;

    if (!counter_plan.setup.topdown_level)
        return NULL;
    for_each_program_cpu(cpu) {
        const struct cpu_counters *own = counters_of[cpu->index];
        const struct cpu_counters **first = &first_of_kind[own->bank.caps.core];

        if (!own->topdown)
            return refuse_cpu(own);
        *first = *first ?: own;
        if ((*first)->topdown != own->topdown)
            return refuse(REFUSAL "the program's CPUs have both %s and %s cores; choose one kind "
                                  "of E-core with --cpus",
                          topdown_methods[(*first)->topdown].name,
                          topdown_methods[own->topdown].name);
    }
    for (size_t kind = 0; !failure && kind < CORE_KIND_COUNT; kind++) {
        if (first_of_kind[kind])
            failure = add_events(first_of_kind[kind]);
    }
    return failure;
}
