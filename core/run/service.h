/* The service loop: empties the rings and the outbox into the link, and hears the host. */
#pragma once

#include "lib/wire/frame.h"

void service_open(void);

/* For an interrupt of a program on the service CPU: a UART's FIFO cannot wait for the next duty. */
void service_interrupted(void);

/* Between runs: halts until the host sends something. */
void service_await_frame(struct frame *frame);

void service_begin_run(void);

/* One round of the loop, without the kernel lock. True if there is more to do at once. */
bool service_work(void);

/* The same, and a halt if there was nothing to do: for a millisecond, and not past `time`. */
void service_work_or_halt(u64 time);

/* When a machine with one CPU must next interrupt its program for a round; or TIME_NEVER. */
u64 service_next_duty(void);

/* Asks for a round now rather than within the millisecond. */
void service_wake(void);

/* Works until all that was captured or queued is in the link's hands. */
void service_send_all(void);

/* Works until that has left the machine too. */
void service_flush_link(void);

/* For a panic: waits briefly for the loop to let go of the link. False if there is no link yet. */
bool service_seize_link(void);
