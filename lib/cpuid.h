/* A processor's CPUID leaves as a table, so that the kernel and the host decode the same facts. */
#pragma once

#include "lib/types.h"

#define CPUID_MAX_LEAVES 32

struct cpuid_leaf {
    u32 leaf, subleaf;
    u32 eax, ebx, ecx, edx;
};

struct cpuid_table {
    size_t count;
    struct cpuid_leaf leaves[CPUID_MAX_LEAVES];
};

enum cpu_vendor {
    VENDOR_OTHER,
    VENDOR_INTEL,
    VENDOR_AMD, /* and Hygon, whose parts are Zen */
};

struct cpu_identity {
    enum cpu_vendor vendor;
    u32 family, model, stepping;
    bool in_hypervisor, in_kvm;
    char brand[49];
};

/* What the kernel itself relies on. The counters, PT and IBS have decoders of their own. */
struct cpu_features {
    bool nx, smep, smap, umip, fsgsbase, gigabyte_pages;
    bool xsave, rdtscp, x2apic, invariant_tsc, tsc_adjust, machine_check;
    u64 xsave_components; /* the bits that XCR0 accepts */
    u32 smt_shift;        /* low bits of an APIC id that tell a core's threads apart */
    u64 tsc_hz;           /* 0 unless CPUID states it exactly */
    u64 nominal_hz;       /* the marketed frequency, or 0 */
};

typedef struct cpuid_leaf cpuid_source(void *context, u32 leaf, u32 subleaf);

/* Gathers the leaves that baretrace uses, but none above the highest: those give other data. */
void cpuid_collect(struct cpuid_table *table, cpuid_source *source, void *context);

/* From the bytes of a cpu_message. */
void cpuid_from_bytes(struct cpuid_table *table, struct bytes leaves);

/* All zeros for a leaf that the processor lacks. */
struct cpuid_leaf cpuid_get(const struct cpuid_table *table, u32 leaf, u32 subleaf);

struct cpu_identity cpuid_identity(const struct cpuid_table *table);
struct cpu_features cpuid_features(const struct cpuid_table *table);
