#include "host/vpmu/profile.h"

#include <string.h>

#include "host/vpmu/report.h"

#define SIGNATURE_FAMILY          BITS(11, 8)
#define SIGNATURE_EXTENDED_FAMILY BITS(27, 20)

/* clang-format off */
#define FULL_PT(thresholds)                                                                        \
    {                                                                                              \
        .controls = PT_HAS_CR3_FILTER | PT_HAS_CYC_AND_PSB | PT_HAS_IP_FILTER | PT_HAS_MTC,        \
        .outputs = PT_HAS_TOPA | PT_HAS_MANY_REGIONS | PT_HAS_SINGLE_RANGE, .range_count = 2,      \
        .mtc_periods = 0x249, .cyc_thresholds = (thresholds), .psb_periods = 0x3f,                 \
    }
/* clang-format on */

enum {
    AMD_SKID = 16
};

static const struct profile profiles[] = {
    {
        .name = "intel:yonah",
        .vendor = VENDOR_INTEL,
        .signature = 0x6e8,
        .highest_leaf = 0xa,
        .version = 1,
        .general_count = 2,
        .width = 40,
    },
    {
        .name = "intel:broadwell", /* Core i7-5775C */
        .vendor = VENDOR_INTEL,
        .signature = 0x40671,
        .highest_leaf = 0x14,
        .version = 3,
        .general_count = 4,
        .fixed_count = 3,
        .width = 48,
        .full_width_writes = true,
        .pt = {.controls = PT_HAS_CR3_FILTER, .outputs = PT_HAS_TOPA},
        .pt_needs_branches = true,
    },
    {
        .name = "intel:skylake", /* Core i7-6700K */
        .vendor = VENDOR_INTEL,
        .signature = 0x506e3,
        .highest_leaf = 0x16,
        .version = 4,
        .general_count = 4,
        .fixed_count = 3,
        .width = 48,
        .full_width_writes = true,
        .pt = FULL_PT(0x3fff),
    },
    {
        .name = "intel:alderlake", /* Core i9-12900K */
        .vendor = VENDOR_INTEL,
        .signature = 0x90672,
        .highest_leaf = 0x20,
        .version = 5,
        .general_count = 6,
        .fixed_count = 3,
        .width = 48,
        .full_width_writes = true,
        .hybrid = true,
        .pt = FULL_PT(0x3f),
    },
    {
        .name = "amd:k10", /* Phenom II X4 940 */
        .vendor = VENDOR_AMD,
        .signature = 0x100f42,
        .highest_leaf = 0x8000001b,
        .skid = AMD_SKID,
        .general_count = 4,
        .width = 48,
        .ibs = 0x1f,
        .ibs_lvt = 1,
    },
    {
        .name = "amd:zen3", /* Ryzen 5 5600X3D */
        .vendor = VENDOR_AMD,
        .signature = 0xa20f12,
        .highest_leaf = 0x80000023,
        .skid = AMD_SKID,
        .version = 1,
        .general_count = 6,
        .width = 48,
        .ibs = 0x3ff,
    },
    {
        .name = "amd:zen4", /* Ryzen 5 7600X */
        .vendor = VENDOR_AMD,
        .signature = 0xa60f12,
        .highest_leaf = 0x80000028,
        .skid = AMD_SKID,
        .version = 2,
        .general_count = 6,
        .width = 48,
        .ibs = 0xbff,
    },
};

const struct profile *profile_named(const char *name)
{
    char names[256], *end = names;

    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        if (strcmp(profiles[i].name, name) == 0)
            return &profiles[i];
        end = stpcpy(stpcpy(end, i ? ", " : ""), profiles[i].name);
    }
    give_up("there is no profile '%s'; give profile= one of %s", name, names);
}

unsigned profile_family(const struct profile *profile)
{
    return (unsigned)(field_of(profile->signature, SIGNATURE_FAMILY) +
                      field_of(profile->signature, SIGNATURE_EXTENDED_FAMILY));
}
