/* Which packets each change of flow calls for, and when tracing is on. */
#include "host/vpmu/options.h"
#include "host/vpmu/pt/output.h"
#include "host/vpmu/pt/packets.h"
#include "host/vpmu/pt/timing.h"
#include "host/vpmu/report.h"

enum {
    SHORTEST_PSB_PERIOD = 2048,
    CYCLES_BETWEEN_TICKS = 256,
    OVERFLOW_CYCLES = 500,
};

static void push_return(struct pt *pt, u64 address)
{
    pt->returns[++pt->return_top % PT_RETURN_LIMIT] = address;
    pt->return_count += pt->return_count < PT_RETURN_LIMIT;
}

/*
 * Silicon may leave any return uncompressed. Forgetting the stack is how we do so wherever decoders
 * disagree on what is left of it.
 */
static void forget_returns(struct pt *pt)
{
    pt->return_count = 0;
}

static void trace_return(struct cpu *cpu, u64 target)
{
    struct pt *pt = &cpu->pt;

    if (pt->return_count > 0 && pt->returns[pt->return_top % PT_RETURN_LIMIT] == target &&
        !(pt->control & CTL_NO_COMPRESSION)) {
        pt->return_top--;
        pt->return_count--;
        packet_outcome(cpu, true);
    } else {
        forget_returns(pt);
        packet_ip(cpu, PACKET_TARGET, target);
    }
}

OUT_OF_LINE ALL_INLINE static void trace_transfer(struct cpu *cpu, enum flow flow, u64 after,
                                                  u64 target)
{
    /* A call to the next instruction only fetches its own address. */
    if (flow == FLOW_INDIRECT_CALL || (flow == FLOW_CALL && target != after))
        push_return(&cpu->pt, after);
    if (flow == FLOW_RETURN)
        trace_return(cpu, target);
    else if (flow != FLOW_CALL)
        packet_ip(cpu, PACKET_TARGET, target);
}

void pt_near_branch(struct cpu *cpu, enum flow flow, u64 after, u64 target)
{
    if (!cpu->pt.is_enabled)
        return;
    if (flow == FLOW_CONDITIONAL)
        packet_outcome(cpu, target != after);
    else if (flow >= FLOW_CALL)
        trace_transfer(cpu, flow, after, target);
}

static void report_mode(struct cpu *cpu)
{
    enum execution_mode mode = cpu->guest->mode & MODE_CODE_64   ? EXECUTION_64
                               : cpu->guest->mode & MODE_CODE_32 ? EXECUTION_32
                                                                 : EXECUTION_16;

    if (mode != cpu->pt.mode)
        packet_mode(cpu, mode);
    cpu->pt.mode = (u8)mode;
}

static void report_paging(struct cpu *cpu)
{
    if (cpu->pt.in_context && cpu->pt.control & CTL_KERNEL)
        packet_paging(cpu, cpu->guest->cr3);
}

static void report_ip(struct cpu *cpu, enum ip_packet kind, u64 ip)
{
    report_mode(cpu);
    packet_ip(cpu, kind, ip);
}

static bool is_in_context(const struct cpu *cpu)
{
    const struct pt *pt = &cpu->pt;

    if (pt->control & CTL_CR3_FILTER && (cpu->guest->cr3 & CR3_COMPARED) != pt->cr3_match)
        return false;
    return pt->control & (guest_in_user_mode(cpu->guest) ? CTL_USER : CTL_KERNEL);
}

/* Gives `if_none` when no range has that use. */
static bool is_in_range(const struct pt *pt, enum range_use use, u64 ip, bool if_none)
{
    bool inside = if_none;

    for (unsigned i = 0; i < options.profile.pt.range_count; i++) {
        if (field_of(pt->control, CTL_RANGE(i)) != use)
            continue;
        if (ip >= pt->range_bounds[2 * i] && ip <= pt->range_bounds[2 * i + 1])
            return true;
        inside = false;
    }
    return inside;
}

static void disable(struct cpu *cpu, u64 target)
{
    pt_timing_tick(cpu);
    if (cpu->pt.in_context) {
        packet_ip(cpu, PACKET_DISABLE, target);
        forget_returns(&cpu->pt);
    } else {
        packet_disable_without_ip(cpu);
    }
}

/* While packets are on, it tells where the CPU is. */
static void write_psb_group(struct cpu *cpu, u64 ip)
{
    struct pt *pt = &cpu->pt;

    packet_psb(cpu);
    forget_returns(pt);
    pt->mode = EXECUTION_UNREPORTED;
    pt_timing_synchronise(cpu);
    report_paging(cpu);
    if (pt->is_enabled)
        report_ip(cpu, PACKET_SOURCE, ip);
    packet_psb_end(cpu);
}

static void enable(struct cpu *cpu, u64 target)
{
    /* BDM70: a PSB+ just before a TIP.PGE looks as if packets were on already. */
    if (cpu->pt.owes_stray_fup) {
        write_psb_group(cpu, target);
        cpu->pt.packets.knows_last_ip = false; /* libipt takes no IP from that FUP */
    }
    cpu->pt.owes_stray_fup = false;
    pt_timing_tick(cpu);
    report_ip(cpu, PACKET_ENABLE, target);
    cpu_wake_at(cpu, 0);
}

static void end_overflow(struct cpu *cpu)
{
    struct pt *pt = &cpu->pt;

    pt->packets.is_overflowing = false;
    pt->packets.since_overflow = 0;
    forget_returns(pt);
    packet_overflow(cpu);
}

static void finish(struct cpu *cpu)
{
    if (cpu->pt.packets.is_overflowing)
        end_overflow(cpu);
    packets_flush(cpu);
}

/*
 * Turns packets on or off for the arrival at `target`. True if they were on and still are, so that
 * the caller must tell how it came there. Ranges are looked at only after a jump, as on silicon.
 */
static bool cross_to(struct cpu *cpu, u64 target, bool has_jumped)
{
    struct pt *pt = &cpu->pt;
    bool was_enabled = pt->is_enabled;
    bool must_stop = has_jumped && pt->in_context && is_in_range(pt, RANGE_STOPS, target, false);

    if (has_jumped)
        pt->in_filter = is_in_range(pt, RANGE_FILTERS, target, true);
    pt->is_enabled = pt->in_context && pt->in_filter && pt->control & CTL_BRANCHES && !must_stop;
    if (was_enabled && !pt->is_enabled)
        disable(cpu, target);
    else if (!was_enabled && pt->is_enabled)
        enable(cpu, target);
    if (must_stop) {
        packet_trace_stop(cpu);
        finish(cpu);
        pt_halt(pt, PT_STATUS_STOPPED);
    }
    return was_enabled && pt->is_enabled;
}

OUT_OF_LINE static void retire_with_care(struct cpu *cpu, const struct run *run)
{
    struct pt *pt = &cpu->pt;
    const struct instruction *last = run_last(run);
    bool has_jumped = run_ends_in_taken_branch(run) || pt->is_starting;

    pt->is_starting = false;
    pt->in_context = is_in_context(cpu);
    if (last->role == ROLE_WRITE_CR3)
        report_paging(cpu);
    if (!cross_to(cpu, run->next, has_jumped))
        return;
    if (last->flow == FLOW_FAR)
        report_ip(cpu, PACKET_TARGET, run->next);
    else
        pt_near_branch(cpu, last->flow, run_fall_through(run), run->next);
}

void pt_retire(struct cpu *cpu, const struct run *run)
{
    const struct instruction *last = run_last(run);

    if (last->flow >= FLOW_FAR || last->role != ROLE_NONE || cpu->pt.control & CTL_RANGES)
        retire_with_care(cpu, run);
    else
        pt_near_branch(cpu, last->flow, run_fall_through(run), run->next);
}

static void report_source(struct cpu *cpu, u64 ip)
{
    pt_timing_tick(cpu);
    packet_ip(cpu, PACKET_SOURCE, ip);
    cpu->pt.packets.awaits_target = true;
}

void pt_interrupt(struct cpu *cpu, u64 from)
{
    u64 handler = cpu->guest->rip;

    if (cpu->pt.is_enabled)
        report_source(cpu, from);
    cpu->pt.in_context = is_in_context(cpu);
    if (cross_to(cpu, handler, true))
        report_ip(cpu, PACKET_TARGET, handler);
}

static bool is_psb_due(const struct pt *pt)
{
    return pt->packets.since_psb >= (u64)SHORTEST_PSB_PERIOD
                                        << field_of(pt->control, CTL_PSB_PERIOD);
}

/* True while packets are being lost. */
static bool attend_to_overflow(struct cpu *cpu)
{
    struct pt_packets *packets = &cpu->pt.packets;

    if (!packets->is_overflowing) {
        if (!options.pt_overflow_bytes || packets->since_overflow < options.pt_overflow_bytes)
            return false;
        packets_catch_up(cpu);
        packets->is_overflowing = true;
        packets->overflow_ends_at = cpu_now(cpu) + OVERFLOW_CYCLES;
    }
    if (cpu_now(cpu) < packets->overflow_ends_at) {
        cpu_wake_at(cpu, packets->overflow_ends_at);
        return true;
    }
    end_overflow(cpu);
    if (cpu->pt.is_enabled)
        packet_ip(cpu, PACKET_SOURCE, cpu->guest->rip);
    return false;
}

void pt_attend(struct cpu *cpu)
{
    struct pt *pt = &cpu->pt;

    if (attend_to_overflow(cpu))
        return;
    if (is_psb_due(pt))
        write_psb_group(cpu, cpu->guest->rip);
    /* MTCs go on outside the ranges and rings that are traced. */
    if (pt->control & CTL_MTC) {
        pt_timing_tick(cpu);
        cpu_wake_at(cpu, cpu_now(cpu) + CYCLES_BETWEEN_TICKS);
    }
}

void pt_start(struct cpu *cpu)
{
    struct pt *pt = &cpu->pt;
    bool counts_bytes = options.profile.pt.controls & PT_HAS_CYC_AND_PSB;

    if (pt->status & (PT_STATUS_ERROR | PT_STATUS_STOPPED))
        return;
    pt->is_triggered = pt->is_starting = true;
    pt->is_enabled = pt->in_filter = false;
    pt->owes_stray_fup = options.profile.pt_has_stray_fup;
    pt->in_context = is_in_context(cpu);
    pt->mode = EXECUTION_UNREPORTED;
    forget_returns(pt);
    packets_start(cpu);
    pt_output_start(cpu);
    pt_timing_start(cpu);
    if (!counts_bytes || pt->packets.since_psb == 0 || is_psb_due(pt))
        write_psb_group(cpu, cpu->guest->rip);
    else
        pt_timing_synchronise(cpu);
    cpu_wake_at(cpu, 0);
}

void pt_stop(struct cpu *cpu)
{
    struct pt *pt = &cpu->pt;

    if (pt->is_enabled) {
        report_source(cpu, cpu->guest->rip);
        packet_disable_without_ip(cpu);
    }
    finish(cpu);
    pt->is_triggered = pt->is_enabled = false;
}
