/* A machine that has been through its firmware and waits in the stub (boot/stub/stub.c). */
#pragma once

#include "host/machine/qemu/hardware.h"
#include "host/util/hash.h"

struct saved_state {
    struct content_hash key;
    struct bytes stream; /* as QEMU migrates a machine */
    bool is_cached;
};

/* From the cache, or else by booting that hardware once. False if neither works. */
bool saved_state_get(const struct qemu_hardware *hardware, struct saved_state *state);

/*
 * Starts `command`, which describes the same hardware, from the state, and releases the state.
 * False, with no QEMU left, if QEMU does not take it.
 */
bool saved_state_resume(struct saved_state *state, struct qemu_process *process,
                        struct qemu_command *command);
