#include "drivers/lapic.h"

#include "arch/instructions.h"
#include "arch/io.h"
#include "arch/msr.h"
#include "arch/paging.h"
#include "arch/trap.h"

#define MSR_APIC_BASE    0x1b
#define MSR_X2APIC_FIRST 0x800
#define BASE_X2APIC      BIT(10)
#define BASE_ENABLED     BIT(11)

enum {
    REG_ID = 0x20,
    REG_VERSION = 0x30,
    REG_TASK_PRIORITY = 0x80,
    REG_END_OF_INTERRUPT = 0xb0,
    REG_SPURIOUS = 0xf0,
    REG_IN_SERVICE = 0x100,
    REG_REQUESTED = 0x200,
    REG_COMMAND = 0x300,
    REG_COMMAND_HIGH = 0x310,
    REG_LVT_TIMER = 0x320,
    REG_LVT_THERMAL = 0x330,
    REG_LVT_PIN0 = 0x350,
    REG_LVT_PIN1 = 0x360,
    REG_LVT_ERROR = 0x370,
    REG_TIMER_INITIAL = 0x380,
    REG_TIMER_CURRENT = 0x390,
    REG_TIMER_DIVIDE = 0x3e0,
    REG_STRIDE = 0x10,
};

enum {
    COMMAND_NMI = 0x400,
    COMMAND_INIT = 0x500,
    COMMAND_STARTUP = 0x600,
    COMMAND_BUSY = 0x1000,
    COMMAND_ASSERT = 0x4000,
};

#define LVT_DELIVERY      0x700
#define LVT_PENDING       0x1000u
#define LVT_SMI           0x200
#define SPURIOUS_APIC_ON  0x100
#define HIGHEST_PRIORITY  0xf0
#define DIVIDE_BY_16      0x3
#define IN_SERVICE_WORDS  8
#define LVTS_WITH_THERMAL 5
#define XAPIC_ID_SHIFT    24
#define BUSY_POLL_LIMIT   100000

static volatile u8 *page; /* NULL in x2APIC mode */

u64 lapic_address(void)
{
    return msr_read(MSR_APIC_BASE) & PTE_ADDRESS;
}

void lapic_choose_mode(volatile void *registers, bool enter_x2apic)
{
    /* Firmware may have entered x2APIC mode and locked it. */
    bool x2apic = enter_x2apic || msr_read(MSR_APIC_BASE) & BASE_X2APIC;

    page = x2apic ? NULL : registers;
}

bool lapic_is_x2apic(void)
{
    return !page;
}

u32 lapic_read(u32 offset)
{
    return page ? mmio_read32(page + offset)
                : (u32)msr_read(MSR_X2APIC_FIRST + offset / REG_STRIDE);
}

void lapic_write(u32 offset, u32 value)
{
    if (page)
        mmio_write32(page + offset, value);
    else
        msr_write(MSR_X2APIC_FIRST + offset / REG_STRIDE, value);
}

/* An interrupt that the firmware never ended would block all of lower priority. */
static void end_stale_interrupts(void)
{
    for (u32 word = IN_SERVICE_WORDS; word--;) {
        for (u32 bits = lapic_read(REG_IN_SERVICE + word * REG_STRIDE); bits; bits &= bits - 1)
            lapic_end_interrupt();
    }
}

/* Firmware may take thermal events in SMM. INIT wipes the entry, so the first CPU's is copied. */
static void init_thermal_entry(void)
{
    static u32 entry;

    if (!entry) {
        entry = lapic_read(REG_LVT_THERMAL);
        if ((entry & LVT_DELIVERY) != LVT_SMI)
            entry |= LVT_MASKED;
    }
    lapic_write(REG_LVT_THERMAL, entry);
}

void lapic_init(void)
{
    /* x2APIC mode can be entered only from the enabled state. */
    msr_set_bits(MSR_APIC_BASE, BASE_ENABLED);
    if (lapic_is_x2apic())
        msr_set_bits(MSR_APIC_BASE, BASE_X2APIC);

    /* First, since an entry cannot be unmasked while the APIC is off. */
    lapic_write(REG_SPURIOUS, SPURIOUS_APIC_ON | VECTOR_SPURIOUS);
    lapic_write(REG_TASK_PRIORITY, 0);
    lapic_write(REG_LVT_PIN0, LVT_MASKED);
    lapic_write(REG_LVT_PIN1, LVT_NMI);
    lapic_write(REG_LVT_ERROR, LVT_MASKED | VECTOR_WAKE);
    lapic_write(LAPIC_LVT_COUNTERS, LVT_MASKED | LVT_NMI);
    if (bit_field(lapic_read(REG_VERSION), 23, 16) >= LVTS_WITH_THERMAL)
        init_thermal_entry();

    lapic_timer_start(0);
    lapic_write(REG_TIMER_DIVIDE, DIVIDE_BY_16);
    lapic_write(REG_LVT_TIMER, VECTOR_WAKE);
    end_stale_interrupts();
}

u32 lapic_id(void)
{
    return lapic_is_x2apic() ? lapic_read(REG_ID) : lapic_read(REG_ID) >> XAPIC_ID_SHIFT;
}

void lapic_end_interrupt(void)
{
    lapic_write(REG_END_OF_INTERRUPT, 0);
}

static void wait_until_sent(void)
{
    for (int i = 0; i < BUSY_POLL_LIMIT && lapic_read(REG_COMMAND) & COMMAND_BUSY; i++)
        spin_hint();
}

static void send(u32 apic_id, u32 command)
{
    if (lapic_is_x2apic()) {
        full_fence(); /* this write does not wait for earlier stores */
        msr_write(MSR_X2APIC_FIRST + REG_COMMAND / REG_STRIDE, (u64)apic_id << 32 | command);
        return;
    }

    /* An NMI handler may have interrupted another sender: let its command go, and keep its half. */
    wait_until_sent();
    u32 interrupted = lapic_read(REG_COMMAND_HIGH);

    lapic_write(REG_COMMAND_HIGH, apic_id << XAPIC_ID_SHIFT);
    lapic_write(REG_COMMAND, command);
    wait_until_sent();
    lapic_write(REG_COMMAND_HIGH, interrupted);
}

void lapic_send_wake(u32 apic_id)
{
    send(apic_id, COMMAND_ASSERT | VECTOR_WAKE);
}

void lapic_await_wake(void)
{
    u32 word = REG_REQUESTED + VECTOR_WAKE / 32 * REG_STRIDE;

    for (int i = 0; i < BUSY_POLL_LIMIT && !(lapic_read(word) & BIT(VECTOR_WAKE % 32)); i++)
        spin_hint();
}

void lapic_send_nmi(u32 apic_id)
{
    send(apic_id, COMMAND_ASSERT | COMMAND_NMI);
}

void lapic_send_init(u32 apic_id)
{
    send(apic_id, COMMAND_ASSERT | COMMAND_INIT);
}

void lapic_send_startup(u32 apic_id, u64 start_page)
{
    send(apic_id, COMMAND_ASSERT | COMMAND_STARTUP | (u32)(start_page / PAGE_SIZE));
}

void lapic_timer_start(u32 ticks)
{
    lapic_write(REG_TIMER_INITIAL, ticks);
}

u32 lapic_timer_remaining(void)
{
    return lapic_read(REG_TIMER_CURRENT);
}

struct lapic_timer lapic_timer_save(void)
{
    return (struct lapic_timer){lapic_read(REG_LVT_TIMER), lapic_read(REG_TIMER_DIVIDE),
                                lapic_read(REG_TIMER_INITIAL)};
}

void lapic_timer_restore(struct lapic_timer timer)
{
    lapic_timer_start(0);
    lapic_write(REG_TIMER_DIVIDE, timer.divider);
    lapic_write(REG_LVT_TIMER, timer.entry & ~LVT_PENDING);
    lapic_timer_start(timer.ticks);
}

void lapic_hold_interrupts(bool hold)
{
    lapic_write(REG_TASK_PRIORITY, hold ? HIGHEST_PRIORITY : 0);
}
