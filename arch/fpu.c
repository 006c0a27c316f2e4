#include "arch/fpu.h"

#include "arch/instructions.h"
#include "arch/processor.h"
#include "lib/string.h"

#define COMPONENTS_X87_SSE_AVX 0x07
#define COMPONENTS_AVX512      0xe0
#define CPUID_XSAVE            0xd
#define FXSAVE_SIZE            512
#define OLDEST_MXCSR_MASK      0xffbf /* where FXSAVE reports none */

_Static_assert(offsetof(struct fpu_state, components) == FXSAVE_SIZE, "the XSAVE header's place");

static const struct fpu_state initial_state = {.control = 0x37f, .mxcsr = 0x1f80};
static u64 enabled;
static size_t state_size = FXSAVE_SIZE;
static u32 mxcsr_mask;

void fpu_init(void)
{
    struct fpu_state probe = {0};

    if (cpu_features.xsave) {
        enabled = cpu_features.xsave_components & (COMPONENTS_X87_SSE_AVX | COMPONENTS_AVX512);
        __asm__ volatile("xsetbv" : : "c"(0), "a"((u32)enabled), "d"(0));
        state_size = read_cpuid(CPUID_XSAVE, 0).ebx;
    }
    fpu_reset();
    fpu_save(&probe);
    mxcsr_mask = probe.mxcsr_mask ? probe.mxcsr_mask : OLDEST_MXCSR_MASK;
}

u64 fpu_components(void)
{
    return enabled;
}

size_t fpu_state_size(void)
{
    return state_size;
}

void fpu_save(struct fpu_state *state)
{
    if (enabled)
        __asm__ volatile("xsave64 %0" : "+m"(*state) : "a"((u32)enabled), "d"(0));
    else
        __asm__ volatile("fxsave64 %0" : "+m"(*state));
}

void fpu_load(const struct fpu_state *state)
{
    if (enabled)
        __asm__ volatile("xrstor64 %0" : : "m"(*state), "a"((u32)enabled), "d"(0));
    else
        __asm__ volatile("fxrstor64 %0" : : "m"(*state));
}

void fpu_reset(void)
{
    fpu_load(&initial_state);
}

void fpu_sanitize(struct fpu_state *state)
{
    state->mxcsr &= mxcsr_mask;
    state->components &= enabled;
    memset(state->must_be_zero, 0, sizeof(state->must_be_zero));
}
