/* Port and memory-mapped input and output. */
#pragma once

#include "lib/types.h"

static inline u8 port_read8(u16 port)
{
    u8 value;

    __asm__ volatile("inb %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

static inline u16 port_read16(u16 port)
{
    u16 value;

    __asm__ volatile("inw %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

static inline u32 port_read32(u16 port)
{
    u32 value;

    __asm__ volatile("inl %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

static inline void port_write8(u16 port, u8 value)
{
    __asm__ volatile("outb %0, %1" : : "a"(value), "Nd"(port));
}

static inline void port_write16(u16 port, u16 value)
{
    __asm__ volatile("outw %0, %1" : : "a"(value), "Nd"(port));
}

static inline void port_write32(u16 port, u32 value)
{
    __asm__ volatile("outl %0, %1" : : "a"(value), "Nd"(port));
}

/* About that long, with no clock: a write to the POST port crosses the slowest bus. */
static inline void port_delay(unsigned microseconds)
{
    const u16 post_port = 0x80;

    for (unsigned i = 0; i < microseconds; i++)
        port_write8(post_port, 0);
}

/* Plain moves: a device, or a hypervisor, need not cope with any other instruction. */
static inline u32 mmio_read32(const volatile void *address)
{
    u32 value;

    __asm__ volatile("movl %1, %0" : "=r"(value) : "m"(*(const volatile u32 *)address) : "memory");
    return value;
}

static inline void mmio_write32(volatile void *address, u32 value)
{
    __asm__ volatile("movl %1, %0" : "=m"(*(volatile u32 *)address) : "r"(value) : "memory");
}
