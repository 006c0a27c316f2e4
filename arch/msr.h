/* Model-specific registers. A driver names its own. */
#pragma once

#include "lib/types.h"

#define MSR_TSC_ADJUST     0x3b
#define MSR_SYSENTER_CS    0x174
#define MSR_MISC_ENABLE    0x1a0
#define MSR_PAT            0x277
#define MSR_EFER           0xc0000080
#define MSR_STAR           0xc0000081
#define MSR_LSTAR          0xc0000082
#define MSR_SYSCALL_MASK   0xc0000084
#define MSR_FS_BASE        0xc0000100
#define MSR_GS_BASE        0xc0000101
#define MSR_SHADOW_GS_BASE 0xc0000102 /* the program's, while the kernel runs */
#define MSR_TSC_AUX        0xc0000103

#define EFER_SYSCALL BIT(0)
#define EFER_NX      BIT(11)

static inline u64 msr_read(u32 msr)
{
    u32 low, high;

    __asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
    return (u64)high << 32 | low;
}

static inline void msr_write(u32 msr, u64 value)
{
    __asm__ volatile("wrmsr" : : "c"(msr), "a"((u32)value), "d"((u32)(value >> 32)) : "memory");
}

static inline void msr_set_bits(u32 msr, u64 bits)
{
    msr_write(msr, msr_read(msr) | bits);
}

static inline void msr_clear_bits(u32 msr, u64 bits)
{
    msr_write(msr, msr_read(msr) & ~bits);
}

/* False if the access faults. Not for the NMI handler: the fault's IRET would unblock NMIs. */
bool msr_try_read(u32 msr, u64 *value);
bool msr_try_write(u32 msr, u64 value);
