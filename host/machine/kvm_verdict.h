/* Whether KVM works here. /dev/kvm can open and still not run the kernel, so that is tried. */
#pragma once

#include "lib/types.h"

#define KVM_PROBLEM_SIZE 400

struct kvm_verdict {
    bool runs_kernel;
    u8 facilities;                  /* the FACILITY_* bits that the kernel has found there */
    char problem[KVM_PROBLEM_SIZE]; /* a phrase; empty if it also took timer NMIs */
};

/*
 * Runs an empty job under KVM, unless the answer is known since the host booted and
 * `distrusts_failure` does not overrule that. `is_news` tells of a problem that has just cost time.
 */
struct kvm_verdict kvm_verdict(bool distrusts_failure, bool *is_news);

/* For a KVM that passed the trial and has failed since. */
void kvm_remember_failure(const char *problem);
