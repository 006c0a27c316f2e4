/* The 16550 UART, behind ports or in memory. Only uart_start() waits, and not for long. */
#pragma once

#include "lib/link/serial.h"

#define UART_REGISTER_COUNT 8

struct uart {
    u16 port;            /* used if `memory` is NULL */
    volatile u8 *memory; /* the first register */
    u8 stride;           /* bytes from one register to the next */
    bool wide;           /* memory takes only 32-bit accesses */
    u8 fifo_size;
    u8 interrupts;
};

/* Whether something there behaves like a UART. */
bool uart_is_present(const struct uart *uart);

/* What the firmware left: baud = clock / (16 * divisor). */
u16 uart_divisor(const struct uart *uart);

/* Sets 8N1 with FIFOs, no flow control and no interrupts. */
void uart_start(struct uart *uart, u16 divisor);

size_t uart_read(const struct uart *uart, u8 *out, size_t capacity);

/* Writes as much as the FIFO takes now. */
size_t uart_write(const struct uart *uart, struct bytes bytes);

/* Whether the last bit has left, so that a reset cuts nothing off. */
bool uart_is_drained(const struct uart *uart);

/* Asks for an edge when input arrives and, with `for_room`, when the FIFO has emptied. */
void uart_arm_interrupt(struct uart *uart, bool for_room);
void uart_disarm_interrupt(struct uart *uart);
