/* Short integer names and the few helpers that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

#define BIT(n)            ((u64)1 << (n))
#define KIB               ((u64)1024)
#define MIB               (1024 * KIB)
#define GIB               (1024 * MIB)
#define NS_PER_US         ((u64)1000)
#define NS_PER_MS         (1000 * NS_PER_US)
#define NS_PER_SECOND     (1000 * NS_PER_MS)
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* These evaluate an argument twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define container_of(pointer, type, member) ((type *)((char *)(pointer) - (offsetof(type, member))))

#define PACKED                    __attribute__((packed))
#define ALWAYS_INLINE             inline __attribute__((always_inline))
#define PRINTF_LIKE(text, values) __attribute__((format(printf, text, values)))
#define likely(condition)         __builtin_expect(!!(condition), 1)
#define unlikely(condition)       __builtin_expect(!!(condition), 0)

/* Bytes that somebody else owns. Text in it has no terminator. */
struct bytes {
    const u8 *data;
    size_t size;
};

/* `alignment` is a power of two. */
static inline u64 align_down(u64 value, u64 alignment)
{
    return value & ~(alignment - 1);
}

static inline bool is_power_of_two(u64 value)
{
    return value && !(value & (value - 1));
}

static inline u64 align_up(u64 value, u64 alignment)
{
    return align_down(value + alignment - 1, alignment);
}

/* Bits `high` to `low`, both included, as the manuals write a field. */
static inline u64 bit_field(u64 value, unsigned high, unsigned low)
{
    return value >> low & (UINT64_MAX >> (63 - (high - low)));
}
