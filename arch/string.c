#include "lib/string.h"

/* Whole words first: byte-wide string instructions are fast only on recent processors. */

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    void *next = to;
    size_t words = size / 8, bytes = size % 8;

    __asm__ volatile("rep movsq" : "+D"(next), "+S"(from), "+c"(words) : : "memory");
    __asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(bytes) : : "memory");
    return to;
}

void *memmove(void *to, const void *from, size_t size)
{
    if ((uintptr_t)to - (uintptr_t)from >= size)
        return memcpy(to, from, size); /* ours copies upwards */

    /* Volatile, or the compiler would turn the loops back into memmove(). */
    for (; size >= 8; size -= 8)
        *(volatile u64 *)((u8 *)to + size - 8) = *(const u64 *)((const u8 *)from + size - 8);
    while (size--)
        ((volatile u8 *)to)[size] = ((const u8 *)from)[size];
    return to;
}

void *memset(void *to, int value, size_t size)
{
    void *next = to;
    size_t words = size / 8, bytes = size % 8;
    u64 pattern = (u8)value * (UINT64_MAX / 0xff);

    __asm__ volatile("rep stosq" : "+D"(next), "+c"(words) : "a"(pattern) : "memory");
    __asm__ volatile("rep stosb" : "+D"(next), "+c"(bytes) : "a"(pattern) : "memory");
    return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
    const u8 *left = a, *right = b;

    for (size_t i = 0; i < size; i++) {
        if (left[i] != right[i])
            return left[i] - right[i];
    }
    return 0;
}

size_t strlen(const char *text)
{
    size_t length = 0;

    while (text[length])
        length++;
    return length;
}

int strcmp(const char *a, const char *b)
{
    for (; *a && *a == *b; b++)
        a++;
    return (u8)*a - (u8)*b;
}
