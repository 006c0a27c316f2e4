#include "host/vpmu/pt/packets.h"

#include <string.h>

#include "host/vpmu/pt/output.h"
#include "host/vpmu/pt/timing.h"

/* Opcodes, first byte lowest. */
#define OPCODE_CYC        0x03
#define OPCODE_TSC        0x19
#define OPCODE_MTC        0x59
#define OPCODE_MODE       0x99
#define OPCODE_CBR        0x0302
#define OPCODE_PSB_END    0x2302
#define OPCODE_PIP        0x4302
#define OPCODE_TMA        0x7302
#define OPCODE_TRACE_STOP 0x8302
#define OPCODE_OVF        0xf302
#define HALF_A_PSB        UINT64_C(0x8202820282028202)

#define IP_COMPRESSION BITS(7, 5)
#define PIP_CR3        BITS(63, 17)
#define TMA_CRYSTAL    BITS(31, 16)
#define TMA_REMAINDER  BITS(48, 40)
#define CYC_FIRST_MORE BIT(2)
#define CYC_FIRST_BITS BITS(7, 3)
#define CYC_LATER_MORE BIT(0)
#define CYC_LATER_BITS BITS(7, 1)

enum {
    OUTCOMES_A_PACKET = 6,
    OUTCOMES_A_WORD = OUTCOMES_A_PACKET * sizeof(u64),
};

enum compression {
    IP_LOW_16 = 1,
    IP_LOW_32 = 2,
    IP_SIGNED_48 = 3,
    IP_WHOLE = 6,
};

OUT_OF_LINE static void drain(struct cpu *cpu)
{
    struct pt_packets *packets = &cpu->pt.packets;

    cpu_close_tally(cpu);
    pt_output_write(cpu, packets->waiting, packets->waiting_size);
    packets->since_psb += packets->waiting_size;
    packets->since_overflow += packets->waiting_size;
    packets->waiting_size = 0;
    cpu_wake_at(cpu, 0);
}

/* The low `size` bytes of `bytes`. */
static void put(struct cpu *cpu, u64 bytes, unsigned size)
{
    struct pt_packets *packets = &cpu->pt.packets;

    if (packets->is_overflowing)
        return;
    memcpy(packets->waiting + packets->waiting_size, &bytes, sizeof(bytes));
    packets->waiting_size += size;
    if (packets->waiting_size >= PT_BURST_BYTES)
        drain(cpu);
}

static void stamp(struct cpu *cpu)
{
    if (cpu->pt.control & CTL_CYC)
        pt_timing_stamp(cpu);
}

/* Sends all outcomes but the latest `kept`. */
OUT_OF_LINE static void send_outcomes_but(struct cpu *cpu, unsigned kept)
{
    struct pt_packets *packets = &cpu->pt.packets;
    u64 bytes = 0;
    unsigned size = 0;

    for (unsigned left = packets->outcome_count; left > kept; size++) {
        unsigned count = (unsigned)lesser(left - kept, OUTCOMES_A_PACKET);

        left -= count;
        bytes |= (BIT(count) | (packets->outcomes >> left & low_bits(count))) << 1 << 8 * size;
    }
    packets->outcome_count = kept;
    stamp(cpu);
    put(cpu, bytes, size);
}

static void send_outcomes(struct cpu *cpu)
{
    if (cpu->pt.packets.outcome_count > 0)
        send_outcomes_but(cpu, 0);
}

void packets_catch_up(struct cpu *cpu)
{
    unsigned count = cpu->pt.packets.outcome_count;

    if (count >= OUTCOMES_A_PACKET)
        send_outcomes_but(cpu, count % OUTCOMES_A_PACKET);
}

void packets_start(struct cpu *cpu)
{
    struct pt_packets *packets = &cpu->pt.packets;

    packets->knows_last_ip = false;
    /* It is cheaper to make eight packets at once, but with CYC each has its own time. */
    packets->outcome_limit = cpu->pt.control & CTL_CYC ? OUTCOMES_A_PACKET : OUTCOMES_A_WORD;
}

static void put_in_order(struct cpu *cpu, u64 bytes, unsigned size)
{
    send_outcomes(cpu);
    put(cpu, bytes, size);
}

void packet_outcome(struct cpu *cpu, bool taken)
{
    struct pt_packets *packets = &cpu->pt.packets;

    packets->outcomes = packets->outcomes << 1 | taken;
    if (++packets->outcome_count == packets->outcome_limit)
        send_outcomes_but(cpu, 0);
}

static enum compression choose_compression(const struct pt_packets *packets, u64 ip)
{
    u64 changed = packets->knows_last_ip ? ip ^ packets->last_ip : UINT64_MAX;

    if (changed <= UINT16_MAX)
        return IP_LOW_16;
    if (changed <= UINT32_MAX)
        return IP_LOW_32;
    return ip == sign_extend(ip, 48) ? IP_SIGNED_48 : IP_WHOLE;
}

void packet_ip(struct cpu *cpu, enum ip_packet kind, u64 ip)
{
    struct pt_packets *packets = &cpu->pt.packets;
    enum compression compression = choose_compression(packets, ip);

    send_outcomes(cpu);
    if (kind != PACKET_SOURCE)
        stamp(cpu);
    put(cpu, kind | as_field(compression, IP_COMPRESSION), 1);
    put(cpu, ip, compression == IP_WHOLE ? sizeof(ip) : 2 * compression);
    packets->awaits_target = false;
    packets->last_ip = ip;
    packets->knows_last_ip = true;
}

void packet_disable_without_ip(struct cpu *cpu)
{
    send_outcomes(cpu);
    stamp(cpu);
    put(cpu, PACKET_DISABLE, 1);
    cpu->pt.packets.awaits_target = false;
}

void packet_mode(struct cpu *cpu, enum execution_mode mode)
{
    put_in_order(cpu, OPCODE_MODE | mode << 8, 2);
}

void packet_paging(struct cpu *cpu, u64 cr3)
{
    put_in_order(cpu, OPCODE_PIP | as_field(field_of(cr3, CR3_COMPARED), PIP_CR3), 8);
}

void packet_trace_stop(struct cpu *cpu)
{
    put_in_order(cpu, OPCODE_TRACE_STOP, 2);
}

void packet_psb(struct cpu *cpu)
{
    struct pt_packets *packets = &cpu->pt.packets;

    packets->since_psb = 0;
    put_in_order(cpu, HALF_A_PSB, 8);
    put(cpu, HALF_A_PSB, 8);
    /* The manual allows compression against 0 here, but perf would expand against the old IP. */
    packets->knows_last_ip = false;
}

void packet_psb_end(struct cpu *cpu)
{
    put(cpu, OPCODE_PSB_END, 2);
}

void packet_overflow(struct cpu *cpu)
{
    struct pt_packets *packets = &cpu->pt.packets;

    packets->outcome_count = 0;
    packets->knows_last_ip = false;
    put(cpu, OPCODE_OVF, 2);
}

void packet_tsc(struct cpu *cpu, u64 tsc)
{
    put(cpu, OPCODE_TSC | tsc << 8, 8);
}

void packet_crystal_alignment(struct cpu *cpu, u64 crystal, u64 remainder)
{
    put(cpu, OPCODE_TMA | as_field(crystal, TMA_CRYSTAL) | as_field(remainder, TMA_REMAINDER), 7);
}

void packet_core_ratio(struct cpu *cpu, u8 ratio)
{
    put(cpu, OPCODE_CBR | (u64)ratio << 16, 4);
}

void packet_mtc(struct cpu *cpu, u64 period)
{
    put(cpu, OPCODE_MTC | period << 8, 2);
}

void packet_cyc(struct cpu *cpu, u64 cycles)
{
    u64 rest = cycles >> __builtin_popcountll(CYC_FIRST_BITS);

    put(cpu, OPCODE_CYC | as_field(cycles, CYC_FIRST_BITS) | bits_if(rest, CYC_FIRST_MORE), 1);
    while (rest) {
        u64 byte = as_field(rest, CYC_LATER_BITS);

        rest >>= __builtin_popcountll(CYC_LATER_BITS);
        put(cpu, byte | bits_if(rest, CYC_LATER_MORE), 1);
    }
}

void packets_flush(struct cpu *cpu)
{
    send_outcomes(cpu);
    drain(cpu);
}
