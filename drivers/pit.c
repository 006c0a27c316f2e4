#include "drivers/pit.h"

#include "arch/io.h"

enum {
    PORT_CHANNEL0 = 0x40,
    PORT_COMMAND = 0x43
};
enum {
    COMMAND_LATCH = 0x00,
    COMMAND_ONE_SHOT = 0x30,
    COMMAND_RATE = 0x34
};

#define FULL_RANGE     0
#define MOVEMENT_POLLS 1000 /* a port access takes about one tick */

static void start(u16 divisor)
{
    port_write8(PORT_COMMAND, COMMAND_RATE);
    port_write8(PORT_CHANNEL0, (u8)divisor);
    port_write8(PORT_CHANNEL0, (u8)(divisor >> 8));
}

void pit_start_counting(void)
{
    start(FULL_RANGE);
}

u32 pit_read_counter(void)
{
    port_write8(PORT_COMMAND, COMMAND_LATCH);

    u32 low = port_read8(PORT_CHANNEL0);
    return (u16) ~((u32)port_read8(PORT_CHANNEL0) << 8 | low);
}

bool pit_start_periodic(u64 period_ns)
{
    start((u16)((period_ns * PIT_HZ + NS_PER_SECOND / 2) / NS_PER_SECOND));

    u32 first = pit_read_counter();
    for (int i = 0; i < MOVEMENT_POLLS; i++) {
        if (pit_read_counter() != first)
            return true;
    }
    return false;
}

void pit_stop(void)
{
    port_write8(PORT_COMMAND, COMMAND_ONE_SHOT); /* it waits for a count that never comes */
}
