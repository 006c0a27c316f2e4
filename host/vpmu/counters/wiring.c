#include "host/vpmu/counters/wiring.h"

#include "host/vpmu/cpu.h"
#include "host/vpmu/report.h"

enum {
    ANY_MASK = 0x100,
    LOWER_FOUR = 0xf,
    EVEN = 0x15,
};

/* An event that is not here goes on any counter. Every line that matches must be kept to. */
static const struct wire {
    unsigned designs;
    u16 first, last, unit_mask;
    u16 counters;
} wires[] = {
    {CORE_YONAH, 0x11, 0x13, ANY_MASK, BIT(1)},
    {CORE_YONAH, 0x14, 0x14, ANY_MASK, BIT(0)},
    {CORE_YONAH, 0x19, 0x19, ANY_MASK, BIT(1)},
    {CORE_YONAH, 0xc1, 0xc1, ANY_MASK, BIT(0)},

    {CORE_HASWELL | CORE_LION_COVE, 0x48, 0x48, 0x01, BIT(2)},
    {CORE_HASWELL | CORE_LION_COVE, 0xa3, 0xa3, 0x08, BIT(2)},
    {CORE_HASWELL | CORE_LION_COVE, 0xa3, 0xa3, 0x0c, BIT(2)},
    {CORE_HASWELL, 0xcd, 0xcd, 0x02, BIT(3)},
    {OLDER_CORES, 0xc0, 0xc0, 0x01, BIT(1)},

    {COVES, 0xa4, 0xa4, 0x04, BIT(0)},
    {COVES, 0xa4, 0xa4, 0x08, BIT(0)},
    {COVES, 0xd0, 0xdf, ANY_MASK, LOWER_FOUR},
    {CORE_GOLDEN_COVE, 0x01, 0x2d, ANY_MASK, LOWER_FOUR},
    {CORE_GOLDEN_COVE, 0x40, 0x8f, ANY_MASK, LOWER_FOUR},
    {CORE_GOLDEN_COVE, 0xcd, 0xcd, 0x02, BIT(0)},
    {CORE_LION_COVE, 0x20, 0x20, ANY_MASK, LOWER_FOUR},
    {CORE_LION_COVE, 0x75, 0x75, 0x01, BIT(2)},
    {CORE_LION_COVE, 0xa4, 0xa4, 0x10, BIT(3)},
    {CORE_LION_COVE, 0xb1, 0xb1, 0x01, BIT(3)},
    {CORE_LION_COVE, 0xcd, 0xcd, 0x02, BIT(0) | BIT(1)},

    {CORE_ZEN, 0x03, 0x03, ANY_MASK, EVEN},
};

void wiring_check(const struct cpu *cpu, unsigned counter, u64 select)
{
    unsigned number = event_number(select),
             unit_mask = (unsigned)field_of(select, SELECT_UNIT_MASK);
    unsigned second = second_register_of(cpu_core(cpu)->design, select);

    if (second != NO_SECOND_REGISTER && !cpu->counters.second[second])
        violation(cpu->index,
                  "event %#04x with unit mask %#04x needs a second register, which is 0", number,
                  unit_mask);
    for (const struct wire *wire = wires; wire < wires + COUNT_OF(wires); wire++) {
        if (!(wire->designs & cpu_core(cpu)->design) || number < wire->first ||
            number > wire->last || (wire->unit_mask != ANY_MASK && wire->unit_mask != unit_mask))
            continue;
        if (!(wire->counters & BIT(counter)))
            violation(cpu->index, "event %#04x with unit mask %#04x is not wired to counter %u",
                      number, unit_mask, counter);
    }
}
