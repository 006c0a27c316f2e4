/* The few commands of QEMU's machine protocol that we use. */
#pragma once

#include "host/machine/qemu/process.h"

/* Must come first. False, like a NULL below, if QEMU refuses, ends or does not answer. */
bool qmp_open(struct qemu_process *process);

/* `arguments` are the members of a JSON object. The reply's text is valid until the next call. */
const char *qmp_execute(struct qemu_process *process, const char *name, const char *arguments);

/* Gives QEMU a descriptor, which later commands call "fd:NAME". */
bool qmp_pass_descriptor(struct qemu_process *process, const char *name, int descriptor);
