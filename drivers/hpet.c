#include "drivers/hpet.h"

#include "arch/io.h"

enum {
    REG_CAPABILITIES = 0x00,
    REG_TICK_FEMTOSECONDS = 0x04,
    REG_CONFIGURATION = 0x10,
    REG_COUNTER = 0xf0,
    REG_TIMER0_CONFIGURATION = 0x100,
    REG_TIMER0_COMPARATOR = 0x108,
    TIMER_STRIDE = 0x20,
};

#define CAN_REPLACE_PIT       0x8000u
#define CONFIGURATION_RUN     0x1u
#define CONFIGURATION_AS_PIT  0x2u
#define TIMER_INTERRUPTS      0x04u
#define TIMER_PERIODIC        0x08u
#define TIMER_CAN_REPEAT      0x10u
#define TIMER_SET_FIRST       0x40u
#define TIMER_32_BIT          0x100u
#define LONGEST_TICK          100000000 /* fs; the specification's limit */
#define FEMTOSECONDS_A_SECOND 1000000000000000

static volatile u8 *base;
static u64 counter_hz;

void hpet_init(volatile void *registers)
{
    base = registers;

    u32 tick = mmio_read32(base + REG_TICK_FEMTOSECONDS);
    if (tick == 0 || tick > LONGEST_TICK)
        return;
    counter_hz = FEMTOSECONDS_A_SECOND / tick;

    u64 last_timer = bit_field(mmio_read32(base + REG_CAPABILITIES), 12, 8);
    for (u64 timer = 0; timer <= last_timer; timer++)
        mmio_write32(base + REG_TIMER0_CONFIGURATION + timer * TIMER_STRIDE, 0);
    mmio_write32(base + REG_CONFIGURATION, CONFIGURATION_RUN);
}

u64 hpet_hz(void)
{
    return counter_hz;
}

u32 hpet_read_counter(void)
{
    return mmio_read32(base + REG_COUNTER);
}

bool hpet_start_periodic(u64 period_ns)
{
    if (!counter_hz || !(mmio_read32(base + REG_CAPABILITIES) & CAN_REPLACE_PIT) ||
        !(mmio_read32(base + REG_TIMER0_CONFIGURATION) & TIMER_CAN_REPEAT))
        return false;

    u32 ticks = (u32)(period_ns * counter_hz / NS_PER_SECOND);

    /* With the counter stopped, it cannot pass the first deadline before that is set. */
    mmio_write32(base + REG_CONFIGURATION, 0);
    mmio_write32(base + REG_TIMER0_CONFIGURATION,
                 TIMER_INTERRUPTS | TIMER_PERIODIC | TIMER_SET_FIRST | TIMER_32_BIT);
    mmio_write32(base + REG_TIMER0_COMPARATOR, hpet_read_counter() + ticks);
    hpet_read_counter(); /* a pause: some comparators take a write a few ticks late */
    mmio_write32(base + REG_TIMER0_COMPARATOR, ticks); /* the second write is the period */
    mmio_write32(base + REG_CONFIGURATION, CONFIGURATION_RUN | CONFIGURATION_AS_PIT);
    return true;
}

void hpet_stop_periodic(void)
{
    mmio_write32(base + REG_TIMER0_CONFIGURATION, 0);
    mmio_write32(base + REG_CONFIGURATION, CONFIGURATION_RUN);
}
