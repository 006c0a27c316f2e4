#include "lib/pmu/models.h"

/* clang-format off */
#define M(model) {model, model}
#define INTEL    VENDOR_INTEL, 6
#define AMD      VENDOR_AMD
#define ALL      {{0x00, 0xff}}

/* A kind of core: its events, its rules and its PEBS. */
#define CORE_2       EVENTS_INTEL, RULES_CORE_2, PEBS_UNKNOWN
#define NEHALEM      EVENTS_INTEL, RULES_NEHALEM, PEBS_NEHALEM
#define SANDY_BRIDGE EVENTS_INTEL, RULES_SANDY_BRIDGE, PEBS_SANDY_BRIDGE
#define IVY_BRIDGE   EVENTS_INTEL, RULES_SANDY_BRIDGE, PEBS_IVY_BRIDGE
#define HASWELL      EVENTS_HASWELL, RULES_SANDY_BRIDGE, PEBS_HASWELL
#define SKYLAKE      EVENTS_SKYLAKE, RULES_SKYLAKE, PEBS_SKYLAKE
#define ICE_LAKE     EVENTS_SKYLAKE, RULES_ICE_LAKE, PEBS_ICE_LAKE
#define GOLDEN_COVE  EVENTS_GOLDEN_COVE, RULES_GOLDEN_COVE, PEBS_GOLDEN_COVE
#define REDWOOD_COVE EVENTS_GOLDEN_COVE, RULES_GOLDEN_COVE, PEBS_REDWOOD_COVE
#define LION_COVE    EVENTS_LION_COVE, RULES_LION_COVE, PEBS_LION_COVE
#define SILVERMONT   EVENTS_INTEL, RULES_ATOM, PEBS_SILVERMONT
#define GOLDMONT     EVENTS_INTEL, RULES_ATOM, PEBS_GOLDMONT
#define TREMONT      EVENTS_INTEL, RULES_ATOM, PEBS_TREMONT
#define GRACEMONT    EVENTS_GRACEMONT, RULES_ATOM, PEBS_GRACEMONT
#define CRESTMONT    EVENTS_GRACEMONT, RULES_ATOM, PEBS_CRESTMONT
#define K10          EVENTS_AMD, RULES_NONE, PEBS_UNKNOWN
#define BULLDOZER    EVENTS_AMD, RULES_BULLDOZER, PEBS_UNKNOWN
#define ZEN1         EVENTS_ZEN1, RULES_ZEN, PEBS_UNKNOWN
#define ZEN2         EVENTS_ZEN2, RULES_ZEN, PEBS_UNKNOWN

/* The first match holds. */
const struct pmu_model pmu_models[] = {
    {"yonah", INTEL, {M(0x0e)}, {{CORE_2, NULL}}},
    {"core2", INTEL, {M(0x0f), M(0x16), M(0x17), M(0x1d)}, {{CORE_2, NULL}}},
    {"nehalem", INTEL, {M(0x1a), M(0x1e), M(0x1f), M(0x2e)}, {{NEHALEM, "nhm"}}},
    {"westmere", INTEL, {M(0x25), M(0x2f)}, {{NEHALEM, "wsm"}}},
    {"westmere-ep", INTEL, {M(0x2c)}, {{NEHALEM, "wsm_dp"}}},
    {"sandybridge", INTEL, {M(0x2a)}, {{SANDY_BRIDGE, "snb"}}},
    {"sandybridge-ep", INTEL, {M(0x2d)}, {{SANDY_BRIDGE, "snb_ep"}}},
    {"ivybridge", INTEL, {M(0x3a)}, {{IVY_BRIDGE, "ivb"}}},
    {"ivybridge-ep", INTEL, {M(0x3e)}, {{IVY_BRIDGE, "ivb_ep"}}},
    {"haswell", INTEL, {M(0x3c), M(0x45), M(0x46)}, {{HASWELL, "hsw"}}},
    {"haswell-ep", INTEL, {M(0x3f)}, {{HASWELL, "hsw_ep"}}},
    {"broadwell", INTEL, {M(0x3d), M(0x47)}, {{HASWELL, "bdw"}}},
    {"broadwell-ep", INTEL, {M(0x4f), M(0x56)}, {{HASWELL, "bdw_ep"}}},
    {"skylake", INTEL, {M(0x4e), M(0x5e), M(0x66), M(0x8e), M(0x9e), M(0xa5), M(0xa6)},
     {{SKYLAKE, "skl"}}},
    {"skylake-sp", INTEL, {M(0x55)}, {{SKYLAKE, "skx"}}},
    {"icelake", INTEL, {M(0x7d), M(0x7e), M(0x8c), M(0x8d), M(0xa7)}, {{ICE_LAKE, "icl"}}},
    {"icelake-sp", INTEL, {M(0x6a), M(0x6c)}, {{ICE_LAKE, "icx"}}},
    {"sapphirerapids", INTEL, {M(0x8f), M(0xcf)}, {{GOLDEN_COVE, "spr"}}},
    {"graniterapids", INTEL, {M(0xad), M(0xae)}, {{REDWOOD_COVE, "gnr"}}},
    /* Its P-core is Sapphire Rapids', whose table older versions of libpfm have. */
    {"alderlake", INTEL, {M(0x97), M(0x9a), M(0xb7), M(0xba), M(0xbf), M(0xd7)},
     {{GOLDEN_COVE, "adl_glc spr"}, {GRACEMONT, "adl_grt"}}},
    {"alderlake-n", INTEL, {M(0xbe)}, {{GRACEMONT, "adl_grt"}}},
    {"meteorlake", INTEL, {M(0xaa), M(0xac), M(0xb5)}, {{REDWOOD_COVE, NULL}, {CRESTMONT, NULL}}},
    {"lunarlake", INTEL, {M(0xbd)}, {{LION_COVE, NULL}, {CRESTMONT, NULL}}},
    {"arrowlake", INTEL, {M(0xc5), M(0xc6)}, {{LION_COVE, NULL}, {CRESTMONT, NULL}}},
    {"pantherlake", INTEL, {M(0xcc), M(0xd5), M(0xe5)}, {{LION_COVE, NULL}, {CRESTMONT, NULL}}},
    {"silvermont", INTEL, {M(0x37), M(0x4c), M(0x4d)}, {{SILVERMONT, "slm"}}},
    {"goldmont", INTEL, {M(0x5c), M(0x5f), M(0x7a)}, {{GOLDMONT, "glm"}}},
    {"tremont", INTEL, {M(0x86), M(0x96), M(0x9c)}, {{TREMONT, "tmt"}}},
    {"sierraforest", INTEL, {M(0xaf), M(0xb6)}, {{CRESTMONT, NULL}}},
    {"clearwaterforest", INTEL, {M(0xdd)}, {{CRESTMONT, NULL}}},

    {"k10", AMD, 0x10, ALL, {{K10, "amd64_fam10h_shanghai"}}},
    {"bobcat", AMD, 0x14, ALL, {{K10, "amd64_fam14h_bobcat"}}},
    {"bulldozer", AMD, 0x15, ALL, {{BULLDOZER, "amd64_fam15h_interlagos"}}},
    {"jaguar", AMD, 0x16, ALL, {{K10, "amd64_fam16h"}}},
    {"zen1", AMD, 0x17, {{0x00, 0x2f}, {0x50, 0x5f}}, {{ZEN1, "amd64_fam17h_zen1"}}},
    {"zen2", AMD, 0x17, ALL, {{ZEN2, "amd64_fam17h_zen2"}}},
    {"hygon", AMD, 0x18, ALL, {{ZEN1, "amd64_fam17h_zen1"}}},
    {"zen3", AMD, 0x19, {{0x00, 0x0f}, {0x20, 0x5f}}, {{ZEN2, "amd64_fam19h_zen3"}}},
    {"zen4", AMD, 0x19, ALL, {{ZEN2, "amd64_fam19h_zen4"}}},
    {"zen5", AMD, 0x1a, {{0x00, 0x4f}, {0x60, 0x7f}}, {{ZEN2, "amd64_fam1ah_zen5"}}},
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
