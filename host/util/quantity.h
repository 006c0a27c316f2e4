/* Numbers, sizes and times as people type and read them. */
#pragma once

#include "lib/types.h"

/*
 * Each takes decimal (with a fraction or an exponent) or 0x hexadecimal, then a unit in either
 * case. False for anything else, for a negative value and for one past 64 bits.
 */
bool parse_number(const char *text, u64 *number); /* k, M, G: powers of 1000; must be whole */
bool parse_size(const char *text, u64 *bytes);    /* K, KB, KiB and so on to T: powers of 1024 */
bool parse_duration(const char *text, u64 bare_unit_ns, u64 *ns); /* ns, us, ms, s, m, min, h */

/* Returned by value, so format_size(n).text is good until the end of the statement. */
struct short_text {
    char text[32];
};

struct short_text format_size(u64 bytes);  /* 512 B, 64 KiB, 1.5 MiB */
struct short_text format_duration(u64 ns); /* 250 us, 1.5 ms, 12 s */
