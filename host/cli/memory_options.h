/* --mem[=TERMS]: loads and stores as precise events, which the kernel gives to PEBS or to IBS. */
#pragma once

#include "host/cli/capture_options.h"
#include "host/events/event.h"

/* Silicon runs some hundred times as many ops a second as the virtual PMU. */
static inline u64 usual_access_period(const struct machine *machine)
{
    return machine && machine->kind == MACHINE_VIRTUAL_PMU ? 16384 : 524288;
}

void take_mem(const struct option_use *use);
bool mem_is_wanted(void);

/* Adds its events to `list`, and to the job what names their addresses. `period` may be 0. */
void mem_add_to_job(struct event_list *list, u64 period, struct job *job,
                    const struct machine *machine);
