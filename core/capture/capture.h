/* Runs the facilities through a job, and owns the gate and the hold that they share. */
#pragma once

#include "core/capture/recorder.h"

struct known_page {
    u64 address, generation; /* of its space */
    u8 *data;
};

/* Each of the program's CPUs has one. */
struct cpu_capture {
    struct recorder *in_nmi;
    struct recorder *in_trap; /* NULL until capture_add_trap_recorder() */
    bool gate_open;
    bool hold_asked, holding;
    bool tick_due;                /* see ticker.c */
    struct known_page stack_page; /* see probes/stack_word.h */
    struct stack_report dumped;
};

/* Whether the frame is some facility's; any other is refused. */
bool capture_knows(const struct frame *frame);
const struct failure *capture_configure(const struct frame *frame);

/* From here to capture_stop() under the kernel lock. */
const struct failure *capture_start(void);

/* Numbers the event and describes it to the host. */
u8 capture_add_event(struct event_message *event);
size_t capture_event_count(void);

/* For recording outside the NMI handler. */
const struct failure *capture_add_trap_recorder(struct cpu *cpu);

/* Up to the first for which `visit` fails. False if one did. */
bool capture_each_recorder(bool (*visit)(struct recorder *recorder));

/* The program is about to run its first instruction. */
void capture_program_begins(void);

/* The run-time switch. */
void capture_enable(bool enable);

/* See struct facility. Only a thread that never ran needs the second. */
const struct failure *capture_thread_begins(struct thread *thread);
void capture_thread_ends(struct thread *thread);
const struct failure *capture_space_forked(struct space *copy, const struct space *original);
const struct failure *capture_code_changed(struct space *space, u64 start, u64 end);
void capture_space_changed(void);
void capture_space_ends(struct space *space);

/* Where a thread is that is in the kernel or off its CPU. Valid until the next call. */
const struct stack_report *capture_user_stack(const struct thread *thread);

void capture_stop(void);

/*
 * The NMI handler cannot wait, so it asks for a hold: before the CPU next runs the program, it
 * shuts its gate and waits until no ring or facility is short of room.
 */
void capture_ask_hold(struct cpu *cpu);

/* On that CPU, without the kernel lock. */
void capture_begin_hold(struct cpu *cpu);
bool capture_must_hold(struct cpu *cpu);
void capture_end_hold(struct cpu *cpu);

/* For the service loop: see struct facility. */
bool capture_drain(void);
void capture_poll(void);
void capture_dump(void);
void capture_finish(void);

/* Frees everything, once the trace is sent. Under the kernel lock. */
void capture_release(void);
