/* A guest CPU's registers, read and written where QEMU keeps them. */
#pragma once

#include "host/vpmu/qemu/symbols.h"

struct guest_segment {
    u32 selector;
    u64 base;
    u32 limit, attributes;
};

/*
 * The head of QEMU's x86 state. Between blocks it is all true; within one, general registers are
 * true only before a system instruction, and `rip` only after qemu.rewind().
 */
struct guest_state {
    union {
        struct {
            u64 rax, rcx, rdx, rbx, rsp;
        };
        u64 registers[16];
    };
    u64 rip, rflags;
    u64 lazy_flags[4];
    u32 mode, more_mode;
    struct guest_segment es, cs, other_segments[8];
    u64 cr0, unused, cr2, cr3, cr4;
};

#define MODE_PRIVILEGE BITS(1, 0)
#define MODE_SHADOW    BIT(3) /* as after sti: the next block has one instruction */
#define MODE_CODE_32   BIT(4)
#define MODE_LONG      BIT(14)
#define MODE_CODE_64   BIT(15)
#define RFLAGS_TRAP    BIT(8)
#define RFLAGS_RESUME  BIT(16)
#define CR4_USER_RDPMC BIT(8)
#define CR4_FIVE_LEVEL BIT(12)

/* Ends the process unless the layout above agrees with what QEMU tells a debugger. */
struct guest_state *guest_find_state(struct qemu_cpu *cpu);

static inline bool guest_in_user_mode(const struct guest_state *guest)
{
    return guest->mode & MODE_PRIVILEGE;
}
