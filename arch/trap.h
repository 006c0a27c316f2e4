/* Entry to the kernel: exceptions, interrupts, syscalls and the NMI. */
#pragma once

#include "arch/instructions.h"
#include "arch/processor.h"

enum vector {
    VECTOR_DIVIDE = 0,
    VECTOR_DEBUG = 1,
    VECTOR_NMI = 2,
    VECTOR_BREAKPOINT = 3,
    VECTOR_INVALID_OPCODE = 6,
    VECTOR_DOUBLE_FAULT = 8,
    VECTOR_NO_SEGMENT = 11,
    VECTOR_STACK_SEGMENT = 12,
    VECTOR_PROTECTION = 13,
    VECTOR_PAGE_FAULT = 14,
    VECTOR_X87 = 16,
    VECTOR_ALIGNMENT = 17,
    VECTOR_MACHINE_CHECK = 18,
    VECTOR_SIMD = 19,
    VECTOR_FIRST_INTERRUPT = 32,
    /* An interrupt only says "look at your work": devices, timers and other CPUs share this. */
    VECTOR_WAKE = 0xe0,
    VECTOR_SPURIOUS = 0xff,
    VECTOR_COUNT = 256,
    VECTOR_SYSCALL = VECTOR_COUNT,
};

#define PAGE_FAULT_WRITE BIT(1)
#define PAGE_FAULT_FETCH BIT(4)

/* From ring 3, this lies at the top of the thread's kernel stack. entry.asm knows the layout. */
struct trap_frame {
    union {
        struct {
            u64 rax, rdx, rcx, rbx, rsi, rdi, rbp;
            u64 vector; /* in rsp's place */
            u64 r8, r9, r10, r11, r12, r13, r14, r15;
        };
        u64 registers[16]; /* by DWARF number, for the unwinder */
    };
    u64 error; /* the exception's code, or the syscall's number */
    u64 rip, cs, rflags, rsp, ss;
};

static inline bool trap_from_user(const struct trap_frame *frame)
{
    return frame->cs & 3;
}

typedef void nmi_handler(struct processor *processor, const struct trap_frame *frame);

struct trap_handlers {
    /* First, for entry.asm. It must ask trap_nmi_is_nested(), and GS may be the program's. */
    nmi_handler *nmi;
    void (*breakpoint)(struct trap_frame *frame); /* #DB and #BP */
    void (*exception)(struct trap_frame *frame);
    void (*interrupt)(struct trap_frame *frame);
    void (*syscall)(struct trap_frame *frame);
    /* These two do not return, and GS may be the program's in them too. */
    void (*fatal)(const struct trap_frame *frame);
    void (*panic)(const struct trap_frame *frame, const char *reason);
};

extern struct trap_handlers trap_handlers;

/* entry.asm: where each vector enters the kernel. */
extern const u64 trap_entries[VECTOR_COUNT];

/*
 * Firmware that executes IRET in an SMI unblocks NMIs in the middle of the handler. So each NMI at
 * once points the next to the other of two stacks, and nothing has to be undone on the way out.
 * This tells, for an NMI in ring 0, whether it has struck the handler of another.
 */
bool trap_nmi_is_nested(const struct processor *processor, const struct trap_frame *frame);

/* Goes back to that handler without IRET, so that NMIs stay blocked until it is done. */
_Noreturn void trap_leave_nested_nmi(struct processor *processor, const struct trap_frame *frame);

/* The program's registers. */
struct user_state {
    const u64 *registers; /* by DWARF number */
    u64 rip, rsp;
};

/*
 * Finds them for an NMI that struck in ring 0, even halfway through an entry. `saved` is the frame
 * at the top of the running thread's kernel stack.
 */
struct user_state trap_user_state(const struct processor *processor, const struct trap_frame *nmi,
                                  const struct trap_frame *saved);

/* Loads `frame`, which lies at the top of this CPU's kernel stack, and enters ring 3. */
_Noreturn void trap_return(struct trap_frame *frame);
