#include "host/vpmu/profile.h"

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

const struct profile vpmu_profiles[] = {
    {
        .name = "intel:yonah",
        .vendor = VENDOR_INTEL,
        .signature = 0x6e8,
        .highest_leaf = 0xa,
        .version = 1,
        .core = {CORE_YONAH, 2, 0},
        .width = 40,
    },
    {
        .name = "intel:haswell", /* Core i7-4770 */
        .vendor = VENDOR_INTEL,
        .signature = 0x306c3,
        .highest_leaf = 0xd,
        .version = 3,
        .core = {CORE_HASWELL, 4, 0x7},
        .width = 48,
        .full_width_writes = true,
        .pebs_format = 2,
    },
    {
        .name = "intel:broadwell", /* Core i7-5775C */
        .vendor = VENDOR_INTEL,
        .signature = 0x40671,
        .highest_leaf = 0x14,
        .version = 3,
        .core = {CORE_HASWELL, 4, 0x7},
        .width = 48,
        .full_width_writes = true,
        .pebs_format = 2,
        .pt = {.controls = PT_HAS_CR3_FILTER, .outputs = PT_HAS_TOPA},
        .pt_needs_branches = true,
    },
    {
        .name = "intel:skylake", /* Core i7-6700K */
        .vendor = VENDOR_INTEL,
        .signature = 0x506e3,
        .highest_leaf = 0x16,
        .version = 4,
        .core = {CORE_SKYLAKE, 4, 0x7},
        .width = 48,
        .full_width_writes = true,
        .pebs_format = 3,
        .pt = FULL_PT(0x3fff),
    },
    {
        .name = "intel:alderlake", /* Core i9-12900K */
        .vendor = VENDOR_INTEL,
        .signature = 0x90672,
        .highest_leaf = 0x20,
        .version = 5,
        .core = {CORE_GOLDEN_COVE, 8, 0xf},
        .efficient_core = {CORE_ATOM, 6, 0x7},
        .width = 48,
        .full_width_writes = true,
        .pebs_format = 4,
        .pt = FULL_PT(0x3f),
    },
    {
        .name = "intel:sapphirerapids",
        .vendor = VENDOR_INTEL,
        .signature = 0x806f8,
        .highest_leaf = 0x20,
        .version = 5,
        .core = {CORE_GOLDEN_COVE, 8, 0xf},
        .width = 48,
        .full_width_writes = true,
        .pebs_format = 4,
        .pt = FULL_PT(0x3f),
    },
    {
        .name = "intel:raptorlake", /* model 0xb7, which libipt 2.0.5 does not know */
        .vendor = VENDOR_INTEL,
        .signature = 0xb0671,
        .highest_leaf = 0x20,
        .version = 5,
        .core = {CORE_GOLDEN_COVE, 8, 0xf},
        .efficient_core = {CORE_ATOM, 6, 0x7},
        .width = 48,
        .full_width_writes = true,
        .pebs_format = 4,
        .pt = FULL_PT(0x3f),
        .pt_has_stray_fup = true,
    },
    {
        .name = "intel:arrowlake", /* Arrow Lake H */
        .vendor = VENDOR_INTEL,
        .signature = 0xc0652,
        .highest_leaf = 0x23,
        .version = 5,
        .core = {CORE_LION_COVE, 10, 0xf},
        .efficient_core = {CORE_ATOM, 8, 0x77},
        .width = 48,
        .full_width_writes = true,
        .pebs_format = 5,
        .pt = FULL_PT(0x3f),
        .pt_has_stray_fup = true,
    },
    {
        .name = "intel:lunarlake", /* Core Ultra 9 288V */
        .vendor = VENDOR_INTEL,
        .signature = 0xb06d1,
        .highest_leaf = 0x23,
        .version = 6,
        .core = {CORE_LION_COVE, 10, 0xf},
        .efficient_core = {CORE_ATOM, 8, 0x77},
        .width = 48,
        .full_width_writes = true,
        .pebs_format = 5,
        .pt = FULL_PT(0x3f),
        .pt_has_stray_fup = true,
    },
    {
        .name = "amd:k10", /* Phenom II X4 940 */
        .vendor = VENDOR_AMD,
        .signature = 0x100f42,
        .highest_leaf = 0x8000001b,
        .skid = AMD_SKID,
        .core = {CORE_K10, 4, 0},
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
        .core = {CORE_ZEN, 6, 0},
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
        .core = {CORE_ZEN, 6, 0},
        .width = 48,
        .has_prefetch_control = true,
        .ibs = 0xbff,
    },
    {0},
};
