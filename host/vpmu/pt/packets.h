/*
 * The encoding of PT packets. Any packet that tells of control flow first sends pending outcomes.
 */
#pragma once

#include "host/vpmu/cpu.h"

enum ip_packet {
    PACKET_DISABLE = 0x01, /* TIP.PGD */
    PACKET_TARGET = 0x0d,  /* TIP */
    PACKET_ENABLE = 0x11,  /* TIP.PGE */
    PACKET_SOURCE = 0x1d,  /* FUP */
};

/* The payload of MODE.Exec. */
enum execution_mode {
    EXECUTION_16,
    EXECUTION_64,
    EXECUTION_32,
    EXECUTION_UNREPORTED,
};

/* Call when tracing starts. */
void packets_start(struct cpu *cpu);

void packet_outcome(struct cpu *cpu, bool taken);
void packet_ip(struct cpu *cpu, enum ip_packet kind, u64 ip);
void packet_disable_without_ip(struct cpu *cpu);
void packet_mode(struct cpu *cpu, enum execution_mode mode);
void packet_paging(struct cpu *cpu, u64 cr3);
void packet_trace_stop(struct cpu *cpu);
void packet_psb(struct cpu *cpu);
void packet_psb_end(struct cpu *cpu);
void packet_overflow(struct cpu *cpu);

void packet_tsc(struct cpu *cpu, u64 tsc);
void packet_crystal_alignment(struct cpu *cpu, u64 crystal, u64 remainder);
void packet_core_ratio(struct cpu *cpu, u8 ratio);
void packet_mtc(struct cpu *cpu, u64 period);
void packet_cyc(struct cpu *cpu, u64 cycles);

/* Sends the outcomes that fill packets. Call it before telling the time. */
void packets_catch_up(struct cpu *cpu);

/* Sends everything on to memory. */
void packets_flush(struct cpu *cpu);
