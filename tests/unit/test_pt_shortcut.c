/*
 * Random programs, traced by a made-up processor with the habits of real ones, which the virtual
 * PMU mostly lacks. libipt writes the packets, and is the judge of what they mean.
 */
#include "host/trace/pt/packets.h"
#include "tests/pt/judge.h"
#include "tests/pt/made_up.h"
#include "tests/unit/unit.h"

#ifndef ROUNDS
#define ROUNDS 300
#endif

#define SLOT_SIZE    8 /* NOPs, and then one instruction */
#define SLOT_COUNT   40
#define MOST_PACKETS 3000 /* bytes */
#define MOST_RETURNS 64
#define NOP          0x90

enum operation {
    RUN_ON,
    BRANCH,
    JUMP,
    CALL,
    RETURN,
    JUMP_RAX,
    CALL_RAX,
    SYSCALL
};

static const struct {
    u8 size, distance_size, code[2];
} forms[] = {
    [RUN_ON] = {1, 0, {NOP}},          [BRANCH] = {6, 4, {0x0f, 0x84}},
    [JUMP] = {5, 4, {0xe9}},           [CALL] = {5, 4, {0xe8}},
    [RETURN] = {1, 0, {0xc3}},         [JUMP_RAX] = {2, 0, {0xff, 0xe0}},
    [CALL_RAX] = {2, 0, {0xff, 0xd0}}, [SYSCALL] = {2, 0, {0x0f, 0x05}},
};

struct machine {
    u8 code[SLOT_COUNT * SLOT_SIZE];
    enum operation operations[SLOT_COUNT];
    unsigned targets[SLOT_COUNT], slot;
    unsigned returns[MOST_RETURNS], depth;

    u8 packets[2 * MOST_PACKETS];
    struct pt_encoder *encoder;
    bool defers_targets, counts_cycles, has_mtc;
    unsigned most_outcomes, mtc_period;
    struct pt_packet_tnt outcomes;
    unsigned deferred[64], deferred_count;
    u64 crystal;
};

static u64 seed;

static unsigned below(unsigned limit)
{
    return (unsigned)random_under(&seed, limit);
}

static u64 address_of(unsigned slot)
{
    return MADE_UP_ADDRESS + (u64)slot * SLOT_SIZE;
}

/* Jumps and calls lead forward, since a loop without a branch would leave no packets. */
static void write_program(struct machine *machine)
{
    static const enum operation usual[] = {RUN_ON, BRANCH, BRANCH, BRANCH,   BRANCH,   JUMP,   CALL,
                                           CALL,   RETURN, RETURN, JUMP_RAX, CALL_RAX, SYSCALL};

    memset(machine->code, NOP, sizeof(machine->code));
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        unsigned later = SLOT_COUNT - 1 - slot;
        enum operation operation = later ? usual[below(ARRAY_SIZE(usual))] : JUMP_RAX;
        unsigned target =
            operation == BRANCH || !later ? below(SLOT_COUNT) : slot + 1 + below(later);
        s32 distance = (s32)(address_of(target) - address_of(slot + 1));
        u8 *end = machine->code + (size_t)(slot + 1) * SLOT_SIZE;
        size_t size = forms[operation].size, distance_size = forms[operation].distance_size;

        machine->operations[slot] = operation;
        machine->targets[slot] = target;
        memcpy(end - size, forms[operation].code, size - distance_size);
        memcpy(end - distance_size, &distance, distance_size);
    }
}

static void emit(struct machine *machine, struct pt_packet packet)
{
    if (machine->counts_cycles && packet.type != ppt_psb && below(2))
        pt_enc_next(machine->encoder,
                    &(struct pt_packet){ppt_cyc, .payload.cyc.value = 1 + below(1U << below(13))});
    assert_true(pt_enc_next(machine->encoder, &packet) > 0);
}

static void emit_address(struct machine *machine, enum pt_packet_type type, u64 address)
{
    static const enum pt_ip_compression all[] = {pt_ipc_update_16, pt_ipc_update_32, pt_ipc_sext_48,
                                                 pt_ipc_update_48, pt_ipc_full};

    emit(machine, (struct pt_packet){
                      type, .payload.ip = {address ? all[below(5)] : pt_ipc_suppressed, address}});
}

static void flush(struct machine *machine)
{
    if (machine->outcomes.bit_size)
        emit(machine, (struct pt_packet){machine->outcomes.bit_size > 6 ? ppt_tnt_64 : ppt_tnt_8,
                                         .payload.tnt = machine->outcomes});
    machine->outcomes = (struct pt_packet_tnt){0};
    for (unsigned i = 0; i < machine->deferred_count; i++)
        emit_address(machine, ppt_tip, address_of(machine->deferred[i]));
    machine->deferred_count = 0;
}

static void emit_outcome(struct machine *machine, bool is_taken)
{
    machine->outcomes.payload = machine->outcomes.payload << 1 | is_taken;
    if (++machine->outcomes.bit_size == machine->most_outcomes)
        flush(machine);
}

static void go_anywhere(struct machine *machine)
{
    machine->slot = machine->deferred[machine->deferred_count++] = below(SLOT_COUNT);
    if (!machine->defers_targets || !machine->outcomes.bit_size || machine->deferred_count > 3)
        flush(machine);
}

static void emit_time(struct machine *machine)
{
    machine->crystal += below(50);
    emit(machine, (struct pt_packet){ppt_tsc, .payload.tsc.tsc = machine->crystal * 25 / 2});
    if (machine->has_mtc)
        emit(machine,
             (struct pt_packet){ppt_tma, .payload.tma = {(u16)machine->crystal, (u16)below(12)}});
    if (below(2))
        emit(machine, (struct pt_packet){ppt_cbr, .payload.cbr.ratio = (u8)(8 + below(40))});
}

static void emit_mode(struct machine *machine)
{
    emit(machine, (struct pt_packet){ppt_mode, .payload.mode = {pt_mol_exec, .bits.exec.csl = 1}});
}

/* With an address of 0, tracing is off. */
static void emit_psb(struct machine *machine, u64 address)
{
    flush(machine);
    emit(machine, (struct pt_packet){.type = ppt_psb});
    emit_time(machine);
    emit_mode(machine);
    if (below(2)) {
        emit(machine, (struct pt_packet){ppt_mode, .payload.mode.leaf = pt_mol_tsx});
        emit(machine, (struct pt_packet){ppt_pip, .payload.pip.cr3 = 0x5000});
    }
    if (address)
        emit_address(machine, ppt_fup, address);
    emit(machine, (struct pt_packet){.type = ppt_psbend});
}

static void leave_and_return(struct machine *machine, u64 told_address)
{
    flush(machine);
    emit_address(machine, ppt_tip_pgd, told_address);
    if (!below(3))
        emit_psb(machine, 0);
    if (below(2))
        emit_time(machine);
    if (below(2))
        emit_mode(machine);
    emit_address(machine, ppt_tip_pge, address_of(machine->slot));
}

static void interrupt(struct machine *machine, u64 address)
{
    flush(machine);
    emit_address(machine, ppt_fup, address);
    if (below(2)) {
        go_anywhere(machine);
        return;
    }
    leave_and_return(machine, 0);
}

static void disturb(struct machine *machine)
{
    if (machine->has_mtc && !below(6)) {
        u64 periods = (machine->crystal >> machine->mtc_period) + 1 + !below(5);

        machine->crystal = periods << machine->mtc_period;
        emit(machine, (struct pt_packet){ppt_mtc, .payload.mtc.ctc = (u8)periods});
    }
    if (!below(40))
        interrupt(machine, address_of(machine->slot) + below(3));
    if (!below(60))
        emit_psb(machine, address_of(machine->slot) + below(3));
    if (!below(100)) {
        flush(machine);
        emit_time(machine);
    }
}

static void note_call(struct machine *machine)
{
    if (machine->depth == MOST_RETURNS)
        memmove(machine->returns, machine->returns + 1, --machine->depth * sizeof(unsigned));
    machine->returns[machine->depth++] = machine->slot;
}

static void run_slot(struct machine *machine)
{
    enum operation operation = machine->operations[machine->slot];
    unsigned target = machine->targets[machine->slot++];
    bool is_taken = operation == JUMP || operation == CALL || (operation == BRANCH && below(2));

    if (operation == CALL_RAX || (operation == CALL && target != machine->slot))
        note_call(machine);
    if (is_taken)
        machine->slot = target;
    if (operation == BRANCH && !below(50)) {
        leave_and_return(machine, address_of(2 * SLOT_COUNT)); /* as at a filter's edge */
    } else if (operation == BRANCH) {
        emit_outcome(machine, is_taken);
    } else if (operation == RETURN && machine->depth) {
        machine->slot = machine->returns[--machine->depth];
        emit_outcome(machine, true);
    } else if (operation == SYSCALL) {
        leave_and_return(machine, 0);
    } else if (operation >= RETURN) {
        if (operation == RETURN)
            flush(machine);
        go_anywhere(machine);
    }
}

static struct bytes run_program(struct machine *machine)
{
    struct pt_config config =
        pt_config_over((struct bytes){machine->packets, sizeof(machine->packets)});
    u64 size = 0;

    machine->encoder = pt_alloc_encoder(&config);
    emit_psb(machine, address_of(0));
    while (size < MOST_PACKETS) {
        disturb(machine);
        run_slot(machine);
        pt_enc_get_offset(machine->encoder, &size);
    }
    pt_free_encoder(machine->encoder);
    return (struct bytes){machine->packets, size};
}

static struct verdict judge(const struct machine *machine, struct bytes packets)
{
    struct trace *trace =
        made_up_trace((struct bytes){machine->code, sizeof(machine->code)}, packets);

    made_up_processor(trace, below(2) ? SKYLAKE : NO_SUCH_CPU, machine->mtc_period,
                      below(2) ? 25 : 0);

    struct verdict verdict = judge_pt(trace);

    trace_close(trace);
    assert_int_equal(verdict.disagreements, 0);
    return verdict;
}

/* Returns the share of chunks that needed no libipt. */
static u64 percent_by_shortcut(void (*damage)(struct machine *machine, struct bytes *packets))
{
    u64 chunks = 0, by_shortcut = 0;

    for (unsigned round = 0; round < ROUNDS; round++) {
        struct machine machine = {.defers_targets = below(2),
                                  .counts_cycles = below(2),
                                  .has_mtc = below(4),
                                  .most_outcomes = below(2) ? 6 : 47,
                                  .mtc_period = below(16),
                                  .crystal = below(UINT32_MAX)};

        write_program(&machine);

        struct bytes packets = run_program(&machine);
        if (damage)
            damage(&machine, &packets);

        struct verdict verdict = judge(&machine, packets);
        chunks += verdict.chunks;
        by_shortcut += verdict.chunks_by_shortcut;
    }
    return 100 * by_shortcut / chunks;
}

static void test_sound_traces_decode_alike_and_without_libipt(void **state)
{
    (void)state;
    assert_in_range(percent_by_shortcut(NULL), 95, 100);
}

/* Near the end, so that the path has a chance to stay plausible. */
static void flip_bit_and_cut(struct machine *machine, struct bytes *packets)
{
    unsigned at = below(400);

    machine->packets[at] ^= (u8)BIT(below(8));
    packets->size = at + 1 + below(40);
}

static void test_damaged_traces_decode_alike(void **state)
{
    (void)state;
    assert_in_range(percent_by_shortcut(flip_bit_and_cut), 5, 95);
}

/* A PSB, a FUP to the code and a TIP.PGD: it runs up to its first branch. */
static void scramble_code(struct machine *machine, struct bytes *packets)
{
    static const char to_first_branch[] =
        "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
        "\x99\x01\x3d\x00\x10\x02\x23\x01";
    static const u8 prefixes[] = {0x0f, 0x0f, 0x0f, 0x66, 0x67, 0xf2, 0xf3, 0x48,
                                  0x44, 0x38, 0x3a, 0xc4, 0xc5, 0x62, 0x8f};

    memset(machine->code, 0xc3, sizeof(machine->code));
    for (unsigned at = 0, size = 1 + below(8); at < size; at++)
        machine->code[at] = at < 3 && below(2) ? prefixes[below(sizeof(prefixes))] : (u8)below(256);
    *packets = (struct bytes){(const u8 *)to_first_branch, sizeof(to_first_branch) - 1};
}

static void test_random_bytes_are_the_same_instructions(void **state)
{
    (void)state;
    assert_in_range(percent_by_shortcut(scramble_code), 20, 95);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sound_traces_decode_alike_and_without_libipt),
        cmocka_unit_test(test_damaged_traces_decode_alike),
        cmocka_unit_test(test_random_bytes_are_the_same_instructions),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
