#include "host/machine/passes.h"

#include <unistd.h>

#include "host/events/vendor.h"
#include "host/machine/survey.h"
#include "host/util/log.h"
#include "host/util/signals.h"
#include "lib/string.h"

static bool found_kernel_too_old;

/* The survey is empty where there is no machine to ask. */
static const struct pmu_model *surveyed_model(const struct survey *survey,
                                              const struct event *event)
{
    if (!survey->cpus.count)
        fail("-e %s: a vendor's event name depends on the board's processor; add --cpu MODEL",
             event->name);

    const struct surveyed_cpu *cpu = survey->cpus.items;
    const struct pmu_model *model = cpu->counters.model;

    if (cpu->health == COUNTERS_ABSENT)
        fail("%s cannot be counted: this machine has no performance counters; use --machine intel "
             "or amd",
             event->name);
    if (!model)
        fail("-e %s: no event names are known for this processor (family 0x%x, model 0x%x); use a "
             "generic name, or a raw code such as r01c2",
             event->name, cpu->counters.cpu.family, cpu->counters.cpu.model);
    return model;
}

/* Every generic event is modelled. Any board may be the virtual PMU. */
static bool needs_survey(const struct event_list *list, const struct machine *machine)
{
    bool may_be_virtual = machine->kind == MACHINE_VIRTUAL_PMU || machine->kind == MACHINE_BOARD;

    for_each_event(event, list) {
        if (event->vendor_name ||
            (may_be_virtual && (event->request.main_code || event->request.main_second)))
            return true;
        if ((event->request.precision || event->request.is_follower) &&
            machine->kind == MACHINE_BOARD)
            return true;
    }
    return false;
}

/* Its count would be 0, whatever the program did. */
static void leave_out_if_unmodelled(const struct survey *survey, struct event *event)
{
    struct counter_request_message *request = &event->request;
    u64 unmodelled = 0, counted = 0;

    for (enum core_kind core = CORE_MAIN; core < CORE_KIND_COUNT; core++) {
        u64 code = core == CORE_MAIN ? request->main_code : request->efficient_code;
        u64 second = core == CORE_MAIN ? request->main_second : request->efficient_second;
        enum event_support support = survey_support(survey, core, code, second);

        unmodelled |= support == SUPPORT_UNMODELLED ? request->cores & BIT(core) : 0;
        counted |= support == SUPPORT_COUNTED ? request->cores & BIT(core) : 0;
    }
    request->cores &= ~unmodelled;
    if (counted || !unmodelled)
        return;
    if (request->period || request->is_follower)
        fail("%s cannot be sampled: the virtual PMU does not model it; `baretrace list` shows "
             "which events count",
             event->name);
    log_warning("%s has no count: the virtual PMU does not model it; `baretrace list` shows which "
                "events count",
                event->name);
    request->is_optional = true;
}

static _Noreturn void refuse_old_kernel(const char *asked, const char *feature)
{
    found_kernel_too_old = true;
    fail("%s cannot be used: the board's image is too old for %s; flash a new image, made with "
         "`baretrace image`",
         asked, feature);
}

bool passes_found_kernel_too_old(void)
{
    return found_kernel_too_old;
}

/* It would take the event for an ordinary one. */
static void refuse_if_kernel_is_old(const struct survey *survey, const struct event *event)
{
    const struct counter_request_message *request = &event->request;

    if (!survey_finds_old_kernel(survey))
        return;
    if (request->precision)
        refuse_old_kernel(event->name, "precise events and --mem");
    if (request->is_follower)
        refuse_old_kernel(event->name, "sampled groups");
    if (request->main_second || request->efficient_second)
        refuse_old_kernel(event->name, "events with a second register");
}

static void put_setup(struct passes *passes)
{
    struct buffer *frames = &passes->job->messages.frames;

    if (passes->setup_end && frames->size == passes->setup_end) {
        frames->size = passes->setup_start;
        passes->job->messages.count--;
    }
    passes->setup_start = frames->size;
    bake_message(&passes->job->messages, &counter_setup_layout, &passes->setup);
    passes->setup_end = frames->size;
}

void passes_begin(struct passes *passes, struct event_list *list, const struct machine *machine,
                  const struct pmu_model *model)
{
    const struct counter_setup_message *setup = &passes->setup;
    bool needs_new_kernel = setup->topdown_level || setup->has_regions || setup->interval_ns;
    struct survey survey = {0};

    if (machine &&
        (needs_survey(list, machine) || (needs_new_kernel && machine->kind == MACHINE_BOARD)))
        survey = survey_machine(machine, &passes->job->settings);
    if (setup->topdown_level && survey_finds_old_kernel(&survey))
        refuse_old_kernel("--topdown", "top-down");
    if (setup->has_regions && survey.cpus.count && !survey.knows_regions)
        refuse_old_kernel("--region", "regions");
    if (setup->interval_ns && survey.cpus.count && !survey.knows_regions)
        refuse_old_kernel("-I", "intervals");
    for_each_event(event, list) {
        if (event->vendor_name)
            vendor_resolve(event, model ? model : surveyed_model(&survey, event));
        refuse_if_kernel_is_old(&survey, event);
        leave_out_if_unmodelled(&survey, event);
        if (event_needs_counter(event))
            bake_message(&passes->job->messages, &counter_request_layout, &event->request);
        if (event->is_energy)
            bake_message(&passes->job->messages, &energy_request_layout,
                         &(struct energy_request_message){event->domain});
    }
    survey_free(&survey);
    if (model)
        passes->setup.model = bytes_of_text(model->name);
    passes->input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    put_setup(passes);
}

void passes_take_frame(struct passes *passes, const struct frame *frame)
{
    struct counter_plan_message plan;

    passes->input_was_read |= frame->type == MSG_INPUT_REQUEST;
    if (!message_decode(&counter_plan_layout, frame, &plan) ||
        plan.pass_count > MAX_COUNTER_REQUESTS || plan.passes.size > MAX_COUNTER_REQUESTS)
        return;
    passes->count = plan.pass_count;
    for (size_t i = 0; i < MAX_COUNTER_REQUESTS; i++)
        passes->of_request[i] = i < plan.passes.size ? plan.passes.data[i] : PASS_NEVER;
}

static void rewind_input(struct passes *passes)
{
    static bool warned;

    if (!passes->input_was_read || warned || isatty(STDIN_FILENO) ||
        lseek(STDIN_FILENO, passes->input_offset, SEEK_SET) >= 0)
        return;
    log_warning("the first run has used up the pipe on standard input, so the runs differ; "
                "redirect from a file instead");
    warned = true;
}

void passes_select(struct passes *passes, size_t pass)
{
    rewind_input(passes);
    passes->setup.pass = pass;
    passes->setup.is_repeat = passes->count > 0;
    put_setup(passes);
}

bool run_can_be_repeated(const struct trace *trace)
{
    return trace->has_end && trace->has_exit && trace->exit.cause == CAUSE_EXITED && !stop_signal();
}
