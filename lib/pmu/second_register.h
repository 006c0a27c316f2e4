/* Intel's events that a second register completes: offcore responses, and the front end's. */
#pragma once

#include "lib/pmu/caps.h"

enum second_register {
    SECOND_OFFCORE_0,
    SECOND_OFFCORE_1,
    SECOND_FRONT_END,
    SECOND_REGISTER_COUNT,
};

/* From Sandy Bridge on: demand reads of data, with any response. */
#define OFFCORE_ANY_DATA_READ 0x10001

/* The bits that the code's register may have. 0 if it has none of these registers. */
u64 second_register_bits(enum rule_set rules, u64 code);

/* Whether the code goes with that value, which is 0 for an event that needs none. */
static inline bool second_register_suits(enum rule_set rules, u64 code, u64 value)
{
    u64 bits = second_register_bits(rules, code);

    return value ? !(value & ~bits) : !bits;
}

/* An event that has a value and no code is the core's offcore response. */
u64 second_register_complete(enum rule_set rules, u64 code, u64 value);

/*
 * Notes the value in `values`, where 0 marks a free register, and returns the code to count with:
 * that of the other offcore register, if its own is taken. 0 if none is left.
 */
u64 second_register_claim(u64 values[SECOND_REGISTER_COUNT], enum rule_set rules, u64 code,
                          u64 value);
