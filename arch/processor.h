/*
 * Puts a CPU into the state that the kernel relies on: modes, descriptor tables and entry points.
 */
#pragma once

#include "lib/cpuid.h"

/* The program's are Linux's. SYSRET dictates their order; there is no 32-bit code segment. */
#define SELECTOR_KERNEL_CODE 0x10
#define SELECTOR_KERNEL_DATA 0x18
#define SELECTOR_USER_DATA   0x2b
#define SELECTOR_USER_CODE   0x33
#define SELECTOR_TASK        0x40

/* Entries that can strike while rsp is the program's, or is broken, get a stack of their own. */
enum special_stack {
    STACK_NMI,
    STACK_OTHER_NMI, /* NMIs land on the two by turns: see trap_nmi_is_nested() */
    STACK_FATAL,
    STACK_DEBUG,
    SPECIAL_STACK_COUNT,
};

#define SPECIAL_STACK_SIZE 16384

struct task_state {
    u32 reserved0;
    u64 kernel_stack;
    u64 reserved1[3];
    u64 special_stacks[7];
    u16 reserved2[5];
    u16 io_map_offset;
} PACKED;

/* Above the frame on each. Code there cannot trust GS, and finds its CPU through this. */
struct special_stack_top {
    struct processor *processor;
    u64 next_nmi_stack;
};

/* GS points here while the kernel runs. entry.asm knows the first three members. */
struct processor {
    struct processor *self;
    u64 syscall_rsp;
    struct task_state task;
    u64 descriptors[SELECTOR_TASK / 8 + 2];
    _Alignas(16) u8 stacks[SPECIAL_STACK_COUNT][SPECIAL_STACK_SIZE];
};

/* The boot CPU's. The others have the same, or Linux programs could not run on them either. */
extern struct cpu_features cpu_features;

/* On each CPU, the boot CPU first, before it loads page tables that use NX. */
void processor_init(struct processor *processor, struct cpuid_table *cpuid);

/* For a failure in the NMI handler or halfway through an entry, where GS may be the program's. */
void processor_reclaim_gs(void);

static inline struct processor *this_processor(void)
{
    struct processor *processor;

    __asm__ volatile("mov %%gs:0, %0" : "=r"(processor));
    return processor;
}
