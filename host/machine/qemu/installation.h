/* QEMU and its firmware on this host. */
#pragma once

#include "host/util/hash.h"

struct qemu_installation {
    char *program;
    int firmware;                 /* a descriptor of OVMF as one ROM */
    char *stub;                   /* the path of stub.efi */
    struct content_hash identity; /* changes when any of the three does */
};

/* Fails, saying what to install. BARETRACE_QEMU and BARETRACE_FIRMWARE override the search. */
const struct qemu_installation *qemu_installation(void);
