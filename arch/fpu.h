/* The program's x87, SSE and AVX registers. The kernel never uses them, so they stay in place. */
#pragma once

#include "lib/types.h"

#define FPU_STATE_LIMIT 2752 /* with AVX-512, and room for a signal frame's closing word */

/* As XSAVE writes it; FXSAVE writes the first 512 bytes. */
struct fpu_state {
    _Alignas(64) u16 control;
    u16 status;
    u8 x87_details[20];
    u32 mxcsr, mxcsr_mask;
    u8 registers[432];
    u8 for_software[48];
    u64 components;
    u64 must_be_zero[7];
    u8 extended[FPU_STATE_LIMIT - 576];
};

/* On each CPU. */
void fpu_init(void);

/* The components that are switched on, or 0 without XSAVE; and the bytes that a save writes. */
u64 fpu_components(void);
size_t fpu_state_size(void);

void fpu_save(struct fpu_state *state);
void fpu_load(const struct fpu_state *state);

/* Loads what a new program or a signal handler starts with. */
void fpu_reset(void);

/* Clears whatever would make fpu_load() fault, in a state that the program supplied. */
void fpu_sanitize(struct fpu_state *state);
