/* One boot of an image under QEMU. */
#pragma once

#include "host/machine/qemu/hardware.h"
#include "host/machine/vpmu_profiles.h"

struct qemu_setup {
    struct qemu_hardware hardware;
    const struct vpmu_profile *profile; /* NULL for no virtual PMU */
    bool has_instruction_clock;
    const char *const *extra_words;
    size_t extra_count;
    bool boots_cold;
    u64 deadline; /* by monotonic_ns(), for QEMU to answer after a cold boot */
};

struct qemu {
    struct qemu_process process;
    struct qemu_ports ports;
    int violations; /* the virtual PMU's report, which does not block; or -1 */
};

/*
 * Returns NULL once the machine runs, from a saved state where it can. Or else QEMU has gone, and
 * this is a phrase for why, which the caller frees.
 */
char *qemu_start(struct qemu *qemu, const struct qemu_setup *setup, struct bytes image);

/* For after qemu_quit() or qemu_kill(). */
void qemu_close(struct qemu *qemu);
