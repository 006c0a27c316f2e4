/* Facts about 16550 UARTs that the host needs too, to check an image's options. */
#pragma once

#include "lib/types.h"

#define UART_PC_CLOCK          1843200
#define UART_CLOCKS_PER_BIT    16
#define UART_MAX_ERROR_PERCENT 3

__attribute__((unused)) static const struct {
    const char *name;
    u16 port;
    u8 irq;
} legacy_uarts[] = {{"com1", 0x3f8, 4}, {"com2", 0x2f8, 3}, {"com3", 0x3e8, 4}, {"com4", 0x2e8, 3}};

/* The nearest divisor, or 0 if it would miss `baud` by more than a receiver can bear. */
static inline u16 uart_divisor_for(u64 clock, u64 baud)
{
    u64 wanted = UART_CLOCKS_PER_BIT * baud;
    u64 divisor = (clock + wanted / 2) / wanted;

    if (!divisor || divisor > UINT16_MAX)
        return 0;

    u64 error = MAX(clock / divisor, wanted) - MIN(clock / divisor, wanted);
    return error * 100 <= wanted * UART_MAX_ERROR_PERCENT ? (u16)divisor : 0;
}
