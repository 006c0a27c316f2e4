#include "core/base/outcome.h"

#include "core/base/clock.h"
#include "core/base/cpu.h"
#include "core/base/job_state.h"
#include "lib/string.h"
#include "lib/wire/sample.h"

static struct {
    bool claimed, ended;
    struct exit_message exit;
    u8 reason[SENTENCE_LIMIT];
    u8 stack[SAMPLE_MAX_DEPTH * sizeof(u64)];
} outcome JOB_STATE;

static struct bytes keep(u8 *place, size_t capacity, struct bytes bytes)
{
    size_t size = MIN(bytes.size, capacity);

    return (struct bytes){size ? memcpy(place, bytes.data, size) : place, size};
}

void run_end(const struct exit_message *exit)
{
    if (__atomic_exchange_n(&outcome.claimed, true, __ATOMIC_ACQ_REL))
        return;
    outcome.exit = *exit;
    outcome.exit.time = clock_now();
    outcome.exit.reason = keep(outcome.reason, sizeof(outcome.reason), exit->reason);
    outcome.exit.stack = keep(outcome.stack, sizeof(outcome.stack), exit->stack);
    publish(outcome.ended, true);

    for_each_program_cpu(cpu)
        cpu_alert(cpu);
    cpu_alert(service_cpu);
}

bool run_has_ended(void)
{
    return observe(outcome.claimed);
}

const struct exit_message *run_exit(void)
{
    while (!observe(outcome.ended))
        spin_hint();
    return &outcome.exit;
}
