/* Python frames: which files are interpreters, which spaces run one, and the names of their code.
 */
#pragma once

#include "core/capture/recorder.h"

/* What the host said of a file. False if there is no memory. It needs the kernel lock. */
bool python_describe(struct bytes hash, struct bytes layout);

/* Sets the space's `python` members by its areas. It needs the kernel lock. */
void python_find(struct space *space);

/* As `walk`, with the recorder's unwinder aimed at `thread`, whose space may run Python. */
size_t python_walk_thread(struct recorder *recorder, const struct thread *thread, unwind_walk *walk,
                          u64 *frames, size_t capacity);

/* For the service loop: queues the descriptions of code that stacks have met. False for none. */
bool python_drain(void);

/* Once no NMI can reach it. */
void python_release(void);
