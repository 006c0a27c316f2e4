/* The plugin's own basics. It shares no header with the kernel whose drivers it checks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint_least8_t u8;
typedef uint_least16_t u16;
typedef uint_least32_t u32;
typedef uint_least64_t u64;

#define BIT(n)          (UINT64_C(1) << (n))
#define BITS(high, low) ((UINT64_MAX >> (63 - (high))) & (UINT64_MAX << (low)))
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define EXPORTED        __attribute__((visibility("default")))
#define OUT_OF_LINE     __attribute__((noinline))
#define ALL_INLINE      __attribute__((flatten))
#define usually(truth)  __builtin_expect((truth), true)

/* For a word that other CPUs use too, in no particular order. */
#define LOAD_SHARED(word)         __atomic_load_n(&(word), __ATOMIC_RELAXED)
#define STORE_SHARED(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELAXED)

enum {
    LINE_SHIFT = 6,
    PAGE_SHIFT = 12,
    PAGE_SIZE = 1 << PAGE_SHIFT,
};

/* The field that `mask` covers, shifted down. */
static inline u64 field_of(u64 value, u64 mask)
{
    return (value & mask) >> __builtin_ctzll(mask);
}

/* `value` in the field that `mask` covers. Bits that do not fit are dropped. */
static inline u64 as_field(u64 value, u64 mask)
{
    return value << __builtin_ctzll(mask) & mask;
}

static inline u64 bits_if(bool condition, u64 bits)
{
    return condition ? bits : 0;
}

static inline u64 low_bits(unsigned count)
{
    return BIT(count) - 1;
}

static inline u64 sign_extend(u64 value, unsigned width)
{
    return ((value & low_bits(width)) ^ BIT(width - 1)) - BIT(width - 1);
}

static inline u64 lesser(u64 a, u64 b)
{
    return a < b ? a : b;
}
