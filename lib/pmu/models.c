#include "lib/pmu/models.h"

/* clang-format off */
#define M(model) {model, model}
#define INTEL    VENDOR_INTEL, 6
#define AMD      VENDOR_AMD
#define ALL      {{0x00, 0xff}}

/* The first match holds. */
const struct pmu_model pmu_models[] = {
    {"nehalem", INTEL, {M(0x1a), M(0x1e), M(0x1f)}, {{EVENTS_INTEL, "nhm"}}},
    {"westmere", INTEL, {M(0x25), M(0x2c)}, {{EVENTS_INTEL, "wsm"}}},
    {"sandybridge", INTEL, {M(0x2a)}, {{EVENTS_INTEL, "snb"}}},
    {"sandybridge-ep", INTEL, {M(0x2d)}, {{EVENTS_INTEL, "snb_ep"}}},
    {"ivybridge", INTEL, {M(0x3a)}, {{EVENTS_INTEL, "ivb"}}},
    {"ivybridge-ep", INTEL, {M(0x3e)}, {{EVENTS_INTEL, "ivb_ep"}}},
    {"haswell", INTEL, {M(0x3c), M(0x45), M(0x46)}, {{EVENTS_HASWELL, "hsw"}}},
    {"haswell-ep", INTEL, {M(0x3f)}, {{EVENTS_HASWELL, "hsw_ep"}}},
    {"broadwell", INTEL, {M(0x3d), M(0x47)}, {{EVENTS_HASWELL, "bdw"}}},
    {"broadwell-ep", INTEL, {M(0x4f), M(0x56)}, {{EVENTS_HASWELL, "bdw_ep"}}},
    {"skylake", INTEL, {M(0x4e), M(0x5e), M(0x8e), M(0x9e), M(0xa5), M(0xa6)},
     {{EVENTS_SKYLAKE, "skl"}}},
    {"skylake-sp", INTEL, {M(0x55)}, {{EVENTS_SKYLAKE, "skx"}}},
    {"icelake", INTEL, {M(0x7d), M(0x7e), M(0x8c), M(0x8d), M(0xa7)}, {{EVENTS_SKYLAKE, "icl"}}},
    {"icelake-sp", INTEL, {M(0x6a), M(0x6c)}, {{EVENTS_SKYLAKE, "icx"}}},
    {"sapphirerapids", INTEL, {M(0x8f), M(0xcf)}, {{EVENTS_GOLDEN_COVE, "spr"}}},
    {"graniterapids", INTEL, {M(0xad), M(0xae)}, {{EVENTS_GOLDEN_COVE, "gnr"}}},
    /* Its P-core is Sapphire Rapids', whose table older versions of libpfm have. */
    {"alderlake", INTEL, {M(0x97), M(0x9a), M(0xb7), M(0xba), M(0xbf)},
     {{EVENTS_GOLDEN_COVE, "adl_glc spr"}, {EVENTS_GRACEMONT, "adl_grt"}}},
    {"alderlake-n", INTEL, {M(0xbe)}, {{EVENTS_GRACEMONT, "adl_grt"}}},
    {"meteorlake", INTEL, {M(0xaa), M(0xac)}, {{EVENTS_GOLDEN_COVE, NULL}, {EVENTS_GRACEMONT, NULL}}},
    {"silvermont", INTEL, {M(0x37), M(0x4c), M(0x4d)}, {{EVENTS_INTEL, "slm"}}},
    {"goldmont", INTEL, {M(0x5c), M(0x5f)}, {{EVENTS_INTEL, "glm"}}},
    {"tremont", INTEL, {M(0x86), M(0x96), M(0x9c)}, {{EVENTS_INTEL, "tmt"}}},

    {"k10", AMD, 0x10, ALL, {{EVENTS_AMD, "amd64_fam10h_shanghai"}}},
    {"bobcat", AMD, 0x14, ALL, {{EVENTS_AMD, "amd64_fam14h_bobcat"}}},
    {"bulldozer", AMD, 0x15, ALL, {{EVENTS_AMD, "amd64_fam15h_interlagos"}}},
    {"jaguar", AMD, 0x16, ALL, {{EVENTS_AMD, "amd64_fam16h"}}},
    {"zen1", AMD, 0x17, {{0x00, 0x2f}, {0x50, 0x5f}}, {{EVENTS_ZEN1, "amd64_fam17h_zen1"}}},
    {"zen2", AMD, 0x17, ALL, {{EVENTS_ZEN2, "amd64_fam17h_zen2"}}},
    {"zen3", AMD, 0x19, {{0x00, 0x0f}, {0x20, 0x5f}}, {{EVENTS_ZEN2, "amd64_fam19h_zen3"}}},
    {"zen4", AMD, 0x19, ALL, {{EVENTS_ZEN2, "amd64_fam19h_zen4"}}},
    {"zen5", AMD, 0x1a, {{0x00, 0x4f}, {0x60, 0x7f}}, {{EVENTS_ZEN2, "amd64_fam1ah_zen5"}}},
    {0},
};
/* clang-format on */

const struct pmu_model *pmu_model_of(const struct cpu_identity *cpu)
{
    for (const struct pmu_model *known = pmu_models; known->name; known++) {
        if (known->vendor != cpu->vendor || known->family != cpu->family)
            continue;
        for (const struct model_range *range = known->models; range->last; range++) {
            if (cpu->model >= range->first && cpu->model <= range->last)
                return known;
        }
    }
    return NULL;
}
