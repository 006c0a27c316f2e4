/* The service loop: empties the rings and the outbox into the link, and hears the host. */
#pragma once

#include "core/capture/capture.h"

void service_open(void);

/* For an interrupt of a program on the service CPU: a UART's FIFO cannot wait for the next duty. */
void service_interrupted(void);

/* Between runs: halts until the host sends something. */
void service_await_frame(struct frame *frame);

/* Between runs: tends the link for a moment, and leaves what has come for later. */
void service_keep_link(void);

void service_begin_run(void);

/* In the first thread, before its first instruction: --timeout and --delay count from here. */
void service_program_begins(void);

/* One round of the loop, without the kernel lock. True if there is more to do at once. */
bool service_work(void);

/* The same, and a halt if there was nothing to do: for a millisecond, and not past `time`. */
void service_work_or_halt(u64 time);

/* Keeps this CPU from the program until its buffers have room. Without the kernel lock. */
void service_hold(struct cpu *cpu);

/* True if there was a hold. */
static inline bool service_hold_if_asked(struct cpu *cpu)
{
    if (likely(!observe(cpu->capture->hold_asked)))
        return false;
    service_hold(cpu);
    return true;
}

/* Works until all that was captured or queued is in the link's hands. */
void service_send_all(void);

/* Works until that has left the machine too. */
void service_flush_link(void);

/* For a panic: waits briefly for the loop to let go of the link. False if there is no link yet. */
bool service_seize_link(void);
