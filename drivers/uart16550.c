#include "drivers/uart16550.h"

#include "arch/io.h"

enum uart_register {
    REGISTER_DATA,
    REGISTER_INTERRUPTS,
    REGISTER_FIFO, /* control when written, the interrupt's cause when read */
    REGISTER_LINE_CONTROL,
    REGISTER_MODEM_CONTROL,
    REGISTER_LINE_STATUS,
    /* With LINE_DIVISOR_ACCESS. */
    REGISTER_DIVISOR_LOW = REGISTER_DATA,
    REGISTER_DIVISOR_HIGH = REGISTER_INTERRUPTS,
};

#define INTERRUPT_ON_INPUT 0x01
#define INTERRUPT_ON_ROOM  0x02

#define FIFO_ENABLE       0x01
#define FIFO_CLEAR        0x06
#define FIFO_TRIGGER_AT_8 0x80
#define FIFO_WORKS        0xc0
#define FIFO_SIZE         16

#define LINE_8N1            0x03
#define LINE_DIVISOR_ACCESS 0x80

#define MODEM_DTR            0x01
#define MODEM_RTS            0x02
#define MODEM_INTERRUPT_GATE 0x08 /* OUT2, as a PC wires it */

#define STATUS_HAS_INPUT 0x01
#define STATUS_HAS_ROOM  0x20
#define STATUS_DRAINED   0x40
#define NOTHING_THERE    0xff

#define DRAIN_POLLS 50000 /* of about 1 us: a full FIFO at 9600 baud takes 17 ms */

static u8 get(const struct uart *uart, enum uart_register index)
{
    unsigned offset = (unsigned)index * uart->stride;

    if (!uart->memory)
        return port_read8((u16)(uart->port + offset));
    return uart->wide ? (u8)mmio_read32(uart->memory + offset) : uart->memory[offset];
}

static void set(const struct uart *uart, enum uart_register index, u8 value)
{
    unsigned offset = (unsigned)index * uart->stride;

    if (!uart->memory)
        port_write8((u16)(uart->port + offset), value);
    else if (uart->wide)
        mmio_write32(uart->memory + offset, value);
    else
        uart->memory[offset] = value;
}

bool uart_is_drained(const struct uart *uart)
{
    return get(uart, REGISTER_LINE_STATUS) & STATUS_DRAINED;
}

/* The firmware's last words may still be leaving, and a busy DesignWare UART ignores set-up. */
static bool wait_until_drained(const struct uart *uart)
{
    for (unsigned polls = 0; polls < DRAIN_POLLS; polls++)
        if (uart_is_drained(uart))
            return true;
    return false;
}

bool uart_is_present(const struct uart *uart)
{
    if (get(uart, REGISTER_LINE_STATUS) == NOTHING_THERE)
        return false;
    if (!wait_until_drained(uart) && !get(uart, REGISTER_LINE_CONTROL))
        return false;
    set(uart, REGISTER_LINE_CONTROL, LINE_8N1);
    return get(uart, REGISTER_LINE_CONTROL) == LINE_8N1;
}

u16 uart_divisor(const struct uart *uart)
{
    set(uart, REGISTER_LINE_CONTROL, LINE_8N1 | LINE_DIVISOR_ACCESS);
    u16 divisor = (u16)(get(uart, REGISTER_DIVISOR_LOW) | get(uart, REGISTER_DIVISOR_HIGH) << 8);
    set(uart, REGISTER_LINE_CONTROL, LINE_8N1);
    return divisor;
}

void uart_start(struct uart *uart, u16 divisor)
{
    wait_until_drained(uart);
    set(uart, REGISTER_LINE_CONTROL, LINE_8N1 | LINE_DIVISOR_ACCESS);
    set(uart, REGISTER_DIVISOR_LOW, (u8)divisor);
    set(uart, REGISTER_DIVISOR_HIGH, (u8)(divisor >> 8));
    set(uart, REGISTER_LINE_CONTROL, LINE_8N1);
    uart_disarm_interrupt(uart);
    set(uart, REGISTER_FIFO, FIFO_ENABLE | FIFO_CLEAR | FIFO_TRIGGER_AT_8);
    set(uart, REGISTER_MODEM_CONTROL, MODEM_DTR | MODEM_RTS | MODEM_INTERRUPT_GATE);
    uart->fifo_size = (get(uart, REGISTER_FIFO) & FIFO_WORKS) == FIFO_WORKS ? FIFO_SIZE : 1;
}

size_t uart_read(const struct uart *uart, u8 *out, size_t capacity)
{
    size_t size = 0;

    while (size < capacity && get(uart, REGISTER_LINE_STATUS) & STATUS_HAS_INPUT)
        out[size++] = get(uart, REGISTER_DATA);
    return size;
}

size_t uart_write(const struct uart *uart, struct bytes bytes)
{
    size_t size = get(uart, REGISTER_LINE_STATUS) & STATUS_HAS_ROOM ? uart->fifo_size : 0;

    size = MIN(size, bytes.size);
    for (size_t i = 0; i < size; i++)
        set(uart, REGISTER_DATA, bytes.data[i]);
    return size;
}

void uart_arm_interrupt(struct uart *uart, bool for_room)
{
    /* Dropping the line first makes an edge even where one cause has outlasted another. */
    if (uart->interrupts & INTERRUPT_ON_ROOM)
        set(uart, REGISTER_INTERRUPTS, 0);
    else if (uart->interrupts && !for_room)
        return;
    uart->interrupts = INTERRUPT_ON_INPUT | (for_room ? INTERRUPT_ON_ROOM : 0);
    set(uart, REGISTER_INTERRUPTS, uart->interrupts);
}

void uart_disarm_interrupt(struct uart *uart)
{
    uart->interrupts = 0;
    set(uart, REGISTER_INTERRUPTS, 0);
}
