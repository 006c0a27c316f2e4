/*
 * Each record interrupts, since its stack must be walked before the program has changed it. The
 * walk starts from the record's registers. The program has run on a little meanwhile, so the sample
 * also carries the top of the stack as it is now, by which the host judges whether the two agree.
 */

#include "core/capture/counters/precise.h"

#include "arch/paging.h"
#include "core/base/job.h"
#include "core/capture/counters/sampler.h"
#include "core/capture/pmi.h"
#include "lib/string.h"
#include "lib/unwind/transfer.h"

/* A period of accesses is drawn from within this share of the mean, so that it beats with no loop.
 */
#define JITTER_SHARE 8

#define LONGEST_CALL_HEAD 6 /* prefixes, the opcode and ModRM */

/* NULL for what is no present page of the program's. */
static const u8 *user_byte(const struct thread *thread, u64 address)
{
    const u64 *root = observe(thread->space->code)->memory;
    const u8 *page = root ? paging_user_page(root, align_down(address, PAGE_SIZE)) : NULL;

    return page ? page + address % PAGE_SIZE : NULL;
}

static enum transfer transfer_at(const struct thread *thread, u64 ip)
{
    u8 code[LONGEST_CALL_HEAD] = {0};
    const u8 *byte = NULL;

    for (size_t i = 0; i < sizeof(code); i++) {
        byte = i && (ip + i) % PAGE_SIZE ? byte + 1 : user_byte(thread, ip + i);
        if (!byte)
            break;
        code[i] = *byte;
    }
    return transfer_of(code, sizeof(code));
}

/*
 * The registers are those after the instruction, and so fit the unwind rule of the next one. Where
 * that is in another frame, the instruction is undone. The host names the leaf in any case.
 */
static struct trap_frame frame_of(const struct cpu_counters *own, const struct pebs_record *record)
{
    struct trap_frame frame = {
        .rip = record->next_ip, .rsp = record->registers[UNWIND_RSP], .cs = SELECTOR_USER_CODE};

    memcpy(frame.registers, record->registers, sizeof(frame.registers));
    if (record->ip == record->next_ip) /* as always in format 1 */
        return frame;

    enum transfer transfer = transfer_at(own->cpu->thread, record->ip);

    if (transfer == TRANSFER_CALL)
        frame.rsp += sizeof(u64);
    else if (transfer == TRANSFER_RETURN)
        frame.rsp -= sizeof(u64);
    if (transfer != TRANSFER_NONE || record->next_ip >= KERNEL_HALF_START)
        frame.rip = record->ip;
    return frame;
}

static void describe_access(const struct cpu_counters *own, const struct pmc *counter,
                            const struct pebs_record *record, u64 *values)
{
    const struct thread *thread = own->cpu->thread;
    const u8 *byte = thread ? user_byte(thread, record->address) : NULL;

    values[PRECISE_CODE] = counter->control & (CODE_SELECT | CODE_UNIT_MASK);
    values[PRECISE_ADDRESS] = record->address;
    values[PRECISE_SOURCE] = record->source;
    values[PRECISE_LATENCY] = record->latency;
    values[PRECISE_PHYSICAL] = byte ? (uintptr_t)byte - DIRECT_MAP_BASE : 0;
}

static void take_sample(const struct cpu_counters *own, const struct precise_sampler *precise,
                        const struct pebs_record *record, const struct trap_frame *interrupted)
{
    const struct sampler *sampler = &precise->sampler;
    const struct trap_frame *start = interrupted;
    bool in_kernel = record->ip >= KERNEL_HALF_START;
    u64 values[PRECISE_ACCESS_COUNT] = {[PRECISE_IP] = record->ip};
    struct trap_frame sampled;

    if (!(sampler->rings & (in_kernel ? RING_KERNEL : RING_USER)) ||
        (!in_kernel && !own->cpu->thread)) {
        recorder_filter(own->recorder, sampler->event);
        return;
    }
    if (!in_kernel && own->pebs.caps.has_registers && recorder_unwinds(own->recorder)) {
        recorder_walk_top(own->recorder, interrupted, &values[PRECISE_LATER], PRECISE_LATER_FRAMES);
        sampled = frame_of(own, record);
        start = &sampled;
    }
    if (precise->access)
        describe_access(own, &sampler->counter, record, values);
    recorder_sample_values(own->recorder, start, sampler->event,
                           sampler->period + sampler->excess + precise->takes_next_event, values,
                           precise->access ? PRECISE_ACCESS_COUNT : PRECISE_BASIC_COUNT);
}

static u64 draw_period(struct cpu_counters *own, u64 mean)
{
    u64 spread = mean / JITTER_SHARE;

    own->random = own->random * 6364136223846793005 + 1442695040888963407;
    return mean - spread + (own->random >> 32) % (2 * spread + 1);
}

static void reload(struct cpu_counters *own, struct sampler *sampler)
{
    u64 load = sampler_next_load(sampler, 0);

    pmc_write(&sampler->counter, load);
    pebs_set_reload(&own->pebs, &sampler->counter, load);
}

/* While the period stays, the processor's own reload has done it, and lost no event. */
static void begin_next_period(struct cpu_counters *own, struct precise_sampler *precise)
{
    struct sampler *sampler = &precise->sampler;
    u64 last_period = sampler->period;

    if (pace_is_due(&sampler->pace))
        sampler_review(own, sampler);
    else if (precise->mean_period)
        sampler->period = MIN(draw_period(own, precise->mean_period), sampler->pace.most_period);
    if (sampler->period != last_period)
        reload(own, sampler);
    else
        sampler_next_load(sampler, 0);
}

/*
 * Before format 3, a record lists every counter that had overflowed, and Haswell may list none.
 * Where that leaves it open whose the record is, each of those counters loses a sample.
 */
static void take_record(struct cpu_counters *own, const struct pebs_record *record,
                        const struct trap_frame *frame)
{
    u64 counters = own->precise_count == 1 ? UINT64_MAX : record->counters;
    bool is_clear = own->pebs.caps.format > PEBS_FIRST_EXACT_FORMAT || own->precise_count == 1 ||
                    pmu_counter_count((u32)(counters & own->pebs.enable)) == 1;

    for (size_t i = 0; i < own->precise_count; i++) {
        struct precise_sampler *precise = &own->precise[i];

        if (!(counters & precise->sampler.counter.global_bit))
            continue;
        if (is_clear) {
            take_sample(own, precise, record, frame);
            begin_next_period(own, precise);
        } else {
            recorder_lose(own->recorder, precise->sampler.event);
        }
    }
}

/* Before Ice Lake a record can still arrive after the counters have stopped, hence the loop. */
static bool serve_nmi(struct cpu *cpu, const struct trap_frame *frame)
{
    struct cpu_counters *own = counters_of[cpu->index];
    struct pebs_record record;

    if (!pebs_has_records(&own->pebs)) {
        pmi_unmask();
        if (!pebs_has_records(&own->pebs))
            return false;
    }
    pmc_stop(&own->bank);
    do {
        for (size_t i = 0; pebs_read(&own->pebs, i, &record); i++)
            take_record(own, &record, frame);
        pebs_discard_records(&own->pebs);
        pmc_acknowledge(&own->bank, PEBS_INTERRUPT);
        pmi_unmask();
    } while (pebs_has_records(&own->pebs));
    if (observe(own->running))
        pmc_start(&own->bank);
    return true;
}

void precise_open(struct cpu_counters *own, const struct placement *placement)
{
    u64 groups = job.call_graph == CALL_GRAPH_NONE ? 0 : PEBS_GROUP_REGISTERS;
    bool is_used = false;

    for (size_t i = 0; i < placement->count; i++) {
        if (placement->requests[i] == REQUEST_OF_HELPER ||
            !counter_plan.events[placement->requests[i]].request.precision)
            continue;
        is_used = true;
        if (pebs_access_of(own->bank.caps.pebs_design, placement->codes[i]))
            groups |= PEBS_GROUP_MEMORY;
    }
    if (!is_used)
        return;
    own->random = job.seed + own->cpu->index;
    pebs_open(&own->pebs, groups);
    cpu_add_nmi_source(own->cpu, serve_nmi);
    pmi_unmask();
}

const struct failure *precise_add(struct cpu_counters *own, unsigned number, u64 control,
                                  u8 request)
{
    const struct counter_request_message *wanted = &counter_plan.events[request].request;
    enum pebs_design design = own->bank.caps.pebs_design;
    struct precise_sampler *precise = &own->precise[own->precise_count];
    struct sampler *sampler = &precise->sampler;
    const struct pmc *counter =
        pebs_add(&own->pebs, &own->bank, number, control, wanted->least_latency);
    const struct failure *failure = sampler_set_up(own, sampler, counter, request);

    if (failure)
        return failure;
    own->precise_count++;
    precise->takes_next_event = pebs_takes_next_event(design, control, number);
    sampler->period -= precise->takes_next_event;
    sampler->rule.least = MAX(sampler->rule.least, pebs_least_period(design, number));
    precise->access =
        own->pebs.caps.has_addresses ? pebs_access_of(design, control) : PEBS_NO_ACCESS;
    precise->mean_period = precise->access && !wanted->frequency ? sampler->period : 0;
    reload(own, sampler);
    return NULL;
}

/* A counter that was stopped between its overflow and its record would never overflow again. */
void precise_resume(struct cpu_counters *own)
{
    for (size_t i = 0; i < own->precise_count; i++) {
        struct sampler *sampler = &own->precise[i].sampler;

        if (has_overflowed(&sampler->counter, pmc_read(&sampler->counter)))
            pmc_write(&sampler->counter, sampler_next_load(sampler, sampler_progress(sampler)));
    }
    if (own->precise_count)
        pebs_enable(&own->pebs);
}

void precise_pause(struct cpu_counters *own)
{
    if (!own->precise_count)
        return;
    pebs_disable();
    if (pebs_has_records(&own->pebs))
        lapic_send_nmi(own->cpu->apic_id); /* nothing promises that its own still comes */
    for (int turn = 0; turn < FLUSH_PATIENCE && pebs_has_records(&own->pebs); turn++)
        spin_hint();
}

void precise_close(const struct cpu_counters *own)
{
    if (own->pebs.store.base)
        pebs_close(&own->pebs);
}
