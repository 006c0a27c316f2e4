/* A PEBS record, in the profile's format. */
#pragma once

#include "host/vpmu/model/model.h"

enum {
    LONGEST_RECORD_WORDS = 4 + 4 + 18 + 32 + 3 * 256
};

struct record {
    unsigned length;
    u64 words[LONGEST_RECORD_WORDS];
};

/* Of the run's last instruction, for the counter at `bit`. */
void record_make(struct record *record, struct cpu *cpu, unsigned bit,
                 const struct modelled_run *modelled);
