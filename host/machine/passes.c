#include "host/machine/passes.h"

#include <unistd.h>

#include "host/events/vendor.h"
#include "host/machine/survey.h"
#include "host/util/log.h"
#include "host/util/signals.h"
#include "lib/string.h"

static const struct pmu_model *ask_for_model(const struct machine *machine, const struct job *job,
                                             const struct event *event)
{
    if (!machine)
        fail("-e %s: a vendor's event name depends on the board's processor; add --cpu MODEL",
             event->name);

    struct survey survey = survey_machine(machine, &job->settings);
    const struct surveyed_cpu *cpu = survey.cpus.items;
    const struct pmu_model *model = cpu->counters.model;

    if (cpu->health == COUNTERS_ABSENT)
        fail("%s cannot be counted: this machine has no performance counters; use --machine intel "
             "or amd",
             event->name);
    if (!model)
        fail("-e %s: no event names are known for this processor (family 0x%x, model 0x%x); use a "
             "generic name, or a raw code such as r01c2",
             event->name, cpu->counters.cpu.family, cpu->counters.cpu.model);
    survey_free(&survey);
    return model;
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
    for_each_event(event, list) {
        if (event->vendor_name) {
            model = model ? model : ask_for_model(machine, passes->job, event);
            vendor_resolve(event, model);
        }
        if (event_needs_counter(event))
            bake_message(&passes->job->messages, &counter_request_layout, &event->request);
    }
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
    put_setup(passes);
}

bool run_can_be_repeated(const struct trace *trace)
{
    return trace->has_end && trace->has_exit && trace->exit.cause == CAUSE_EXITED && !stop_signal();
}
