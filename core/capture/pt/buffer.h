/* The memory that one CPU or one thread traces into. */
#pragma once

#include "core/base/cpu.h"
#include "drivers/pt.h"
#include "lib/wire/pt.h"

/* Positions are those of struct topa. Its CPU writes `head`, and the service CPU `sent`. */
struct pt_buffer {
    struct topa topa;
    enum pt_mode mode;
    u64 head, sent;
    bool is_closed; /* for good: a stop range, an error, or full in PT_MODE_STOP */
    struct pt_buffer *next_spare, *older;
};

/* On the CPU's node. NULL if there is no memory. These two need the kernel lock. */
struct pt_buffer *pt_buffer_create(const struct pt_setup_message *setup, const struct cpu *cpu);

/* Its thread is gone. Where that loses nothing, a later thread will go on with it. */
void pt_buffer_retire(struct pt_buffer *buffer);

/* How far the CPU may write without destroying what the mode keeps. */
u64 pt_buffer_limit(const struct pt_buffer *buffer);

/* Whether the program should wait for the link. */
bool pt_buffer_is_short(const struct pt_buffer *buffer);

/* The first position that has not been overwritten. */
u64 pt_buffer_oldest(const struct pt_buffer *buffer);

/* Frees every buffer of the job. */
void pt_buffers_release(void);
