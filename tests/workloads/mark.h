/* The instruction counter in tests/counter/ counts from one mark to the next. */
#pragma once

/* A no-op, `nopl DISPLACEMENT(%rax)`, with a displacement that no compiler would choose. */
#define MARK_BYTES 0x0f, 0x1f, 0x80, 'm', 'a', 'r', 'k'

static inline __attribute__((always_inline)) void mark(void)
{
    __asm__ volatile("nopl 0x6b72616d(%%rax)" ::: "memory");
}
