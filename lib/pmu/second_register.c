#include "lib/pmu/second_register.h"

#define EVENT_BITS           (CODE_SELECT | CODE_UNIT_MASK)
#define MOST_FRONT_END_CODES 5

/* Where cores differ, the bits are those of the widest: the kernel also tries the value. */
static const struct wiring {
    u16 offcore[2];
    u64 offcore_bits;
    u16 front_end[MOST_FRONT_END_CODES];
    u64 front_end_bits;
} wirings[RULE_SET_COUNT] = {
    [RULES_NEHALEM] = {{0x01b7, 0x01bb}, 0xffff, {0}, 0},
    [RULES_SANDY_BRIDGE] = {{0x01b7, 0x01bb}, 0x3fffff8fff, {0}, 0},
    [RULES_SKYLAKE] = {{0x01b7, 0x01bb}, 0x3fffff8fff, {0x01c6}, 0x7fff17},
    [RULES_ICE_LAKE] = {{0x01b7, 0x01bb}, 0x3fffffbfff, {0x01c6}, 0x7fff17},
    [RULES_GOLDEN_COVE] = {{0x012a, 0x012b},
                           0x3fffffffff,
                           {0x01c6, 0x02c6, 0x03c6, 0x04c2, 0x40ad},
                           0x7fff1f},
    [RULES_LION_COVE] = {{0x012a, 0x012b},
                         0xfffffffffff,
                         {0x02c6, 0x03c6, 0x04c2, 0x40ad},
                         0x7fff1f},
    [RULES_ATOM] = {{0x01b7, 0x02b7}, 0x800ff3ffffffffff, {0}, 0},
};

/* SECOND_REGISTER_COUNT for none. */
static enum second_register register_of(const struct wiring *wiring, u64 code)
{
    code &= EVENT_BITS;
    if (code && (code == wiring->offcore[0] || code == wiring->offcore[1]))
        return code == wiring->offcore[0] ? SECOND_OFFCORE_0 : SECOND_OFFCORE_1;
    for (size_t i = 0; i < MOST_FRONT_END_CODES && wiring->front_end[i]; i++) {
        if (code == wiring->front_end[i])
            return SECOND_FRONT_END;
    }
    return SECOND_REGISTER_COUNT;
}

u64 second_register_bits(enum rule_set rules, u64 code)
{
    enum second_register own = register_of(&wirings[rules], code);

    if (own == SECOND_REGISTER_COUNT)
        return 0;
    return own == SECOND_FRONT_END ? wirings[rules].front_end_bits : wirings[rules].offcore_bits;
}

u64 second_register_complete(enum rule_set rules, u64 code, u64 value)
{
    return value && !code ? wirings[rules].offcore[0] : code;
}

static bool take(u64 *held, u64 value)
{
    *held = *held ?: value;
    return *held == value;
}

u64 second_register_claim(u64 values[SECOND_REGISTER_COUNT], enum rule_set rules, u64 code,
                          u64 value)
{
    enum second_register own = register_of(&wirings[rules], code);
    enum second_register other = own == SECOND_OFFCORE_0 ? SECOND_OFFCORE_1 : SECOND_OFFCORE_0;

    if (own == SECOND_REGISTER_COUNT || take(&values[own], value))
        return code;
    if (own == SECOND_FRONT_END || !take(&values[other], value))
        return 0;
    return (code & ~EVENT_BITS) | wirings[rules].offcore[other];
}
