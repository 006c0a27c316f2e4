/* Single instructions, and the bits of the control and flags registers. */
#pragma once

#include "lib/cpuid.h"

#define CR0_MONITOR_FPU       BIT(1)
#define CR0_EMULATE_FPU       BIT(2)
#define CR0_TASK_SWITCHED     BIT(3)
#define CR0_NATIVE_ERRORS     BIT(5)
#define CR0_WRITE_PROTECT     BIT(16)
#define CR0_ALIGN_CHECK       BIT(18)
#define CR0_NOT_WRITE_THROUGH BIT(29)
#define CR0_CACHE_DISABLE     BIT(30)

#define CR4_PAE           BIT(5)
#define CR4_MACHINE_CHECK BIT(6)
#define CR4_GLOBAL_PAGES  BIT(7)
#define CR4_USER_RDPMC    BIT(8)
#define CR4_FXSAVE        BIT(9)
#define CR4_SIMD_FAULTS   BIT(10)
#define CR4_UMIP          BIT(11)
#define CR4_FIVE_LEVELS   BIT(12)
#define CR4_FSGSBASE      BIT(16)
#define CR4_XSAVE         BIT(18)
#define CR4_SMEP          BIT(20)
#define CR4_SMAP          BIT(21)

#define FLAGS_ARITHMETIC  ((u64)0x8d5)
#define FLAGS_ALWAYS_SET  BIT(1)
#define FLAGS_TRAP        BIT(8)
#define FLAGS_INTERRUPTS  BIT(9)
#define FLAGS_DIRECTION   BIT(10)
#define FLAGS_NESTED_TASK BIT(14)
#define FLAGS_RESUME      BIT(16)
#define FLAGS_ALIGN_CHECK BIT(18)

#define CONTROL_REGISTER(name)                                                                     \
    static inline u64 read_##name(void)                                                            \
    {                                                                                              \
        u64 value;                                                                                 \
        __asm__ volatile("mov %%" #name ", %0" : "=r"(value));                                     \
        return value;                                                                              \
    }                                                                                              \
    static inline void write_##name(u64 value)                                                     \
    {                                                                                              \
        __asm__ volatile("mov %0, %%" #name : : "r"(value) : "memory");                            \
    }

CONTROL_REGISTER(cr0)
CONTROL_REGISTER(cr2)
CONTROL_REGISTER(cr3)
CONTROL_REGISTER(cr4)

static inline struct cpuid_leaf read_cpuid(u32 leaf, u32 subleaf)
{
    struct cpuid_leaf result = {.leaf = leaf, .subleaf = subleaf};

    __asm__ volatile("cpuid"
                     : "=a"(result.eax), "=b"(result.ebx), "=c"(result.ecx), "=d"(result.edx)
                     : "a"(leaf), "c"(subleaf));
    return result;
}

static inline u64 read_tsc(void)
{
    return __builtin_ia32_rdtsc();
}

static inline void spin_hint(void)
{
    __asm__ volatile("pause" : : : "memory");
}

/* Orders this CPU's code against its own NMI handler. */
static inline void compiler_barrier(void)
{
    __asm__ volatile("" : : : "memory");
}

static inline void full_fence(void)
{
    __asm__ volatile("mfence; lfence" : : : "memory");
}

static inline void write_back_caches(void)
{
    __asm__ volatile("wbinvd" : : : "memory");
}

static inline void invalidate_page(u64 address)
{
    __asm__ volatile("invlpg (%0)" : : "r"(address) : "memory");
}

/* The kernel takes interrupts only in the next two. STI holds them off for one instruction. */
static inline void take_pending_interrupts(void)
{
    __asm__ volatile("sti; nop; cli" : : : "memory");
}

static inline void halt_until_interrupt(void)
{
    __asm__ volatile("sti; hlt; cli" : : : "memory");
}

static inline _Noreturn void halt_forever(void)
{
    for (;;)
        __asm__ volatile("cli; hlt");
}
