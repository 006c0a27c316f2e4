/* The few kinds of packet that make up most of a trace are read here; libipt reads the rest. */
#include "host/trace/pt/clues.h"

#include <string.h>

#include "host/trace/pt/clock.h"
#include "host/util/log.h"

#define OPCODE_PAD      0x00
#define OPCODE_EXTENDED 0x02
#define OPCODE_MTC      0x59
#define OPCODE_TIP      0x0d /* in the low five bits */
#define TIP_FORM_SHIFT  5
#define SECOND_OF_OVF   0xf3

#define MOST_OUTCOMES       64
#define MOST_PSB_STATEMENTS 5 /* CBR, MODE.Exec, MODE.TSX, PIP and VMCS */

/* What a PSB+ has said so far. */
struct header {
    bool is_open, has_mode;
    unsigned statements;
    u64 address;
};

struct scan {
    const struct pt_chunk *chunk;
    const struct pt_config *config;
    struct pt_packet_decoder *packets;
    clue_list *clues;
    struct pt_clock clock;
    u64 time;
    u64 last_address; /* the next is compressed against it */
    struct header header;
    bool has_begun, knows_mode;
    bool is_on; /* and no PSB+ is open */
    bool was_on;
    unsigned entry_modes; /* MODE.Exec packets that wait for the next entry */
};

static struct clue *last_clue(const struct scan *scan)
{
    return &scan->clues->items[scan->clues->count - 1];
}

static bool is_interrupted(const struct scan *scan)
{
    return scan->clues->count && last_clue(scan)->kind == CLUE_INTERRUPT;
}

static inline void add(struct scan *scan, enum clue_kind kind, u64 value)
{
    *array_push_unset(scan->clues) = (struct clue){value, scan->time, (u8)kind, 0, 0};
}

static void read_clock(struct scan *scan)
{
    if (scan->clock.has_tsc)
        scan->time = pt_full_time(scan->chunk, scan->clock.now);
}

/* Those of one moment share a clue. */
static inline bool take_outcomes(struct scan *scan, u64 outcomes, u8 count)
{
    if (!scan->is_on || is_interrupted(scan))
        return false;

    struct clue *last = last_clue(scan);

    if (last->kind != CLUE_OUTCOMES || last->time != scan->time ||
        last->count + count > MOST_OUTCOMES) {
        add(scan, CLUE_OUTCOMES, 0);
        last = last_clue(scan);
    }
    last->value = last->value << count | (outcomes & (BIT(count) - 1));
    last->count = (u8)(last->count + count);
    last->last_count = count;
    return true;
}

/* How many low bits of the address each form of packet holds; 0 for none, or for no such form. */
static unsigned address_bits(unsigned form)
{
    static const u8 bits[8] = {[pt_ipc_update_16] = 16,
                               [pt_ipc_update_32] = 32,
                               [pt_ipc_sext_48] = 48,
                               [pt_ipc_update_48] = 48,
                               [pt_ipc_full] = 64};

    return bits[form];
}

static inline u64 expand_address(struct scan *scan, unsigned form, u64 payload)
{
    if (!address_bits(form))
        return NO_ADDRESS;

    unsigned unused = 64 - address_bits(form);
    u64 held = UINT64_MAX >> unused;

    if (form == pt_ipc_sext_48)
        scan->last_address = (u64)((s64)(payload << unused) >> unused);
    else
        scan->last_address = (scan->last_address & ~held) | (payload & held);
    return scan->last_address;
}

static u64 address_of(struct scan *scan, const struct pt_packet *packet)
{
    return expand_address(scan, packet->payload.ip.ipc, packet->payload.ip.ip);
}

/* For an address that must be there. */
static inline bool add_address(struct scan *scan, enum clue_kind kind, u64 address)
{
    add(scan, kind, address);
    return address != NO_ADDRESS;
}

static bool end_header(struct scan *scan)
{
    struct header header = scan->header;
    bool is_first = !scan->has_begun;

    scan->header.is_open = false;
    scan->has_begun = true;
    scan->is_on = header.address != NO_ADDRESS;
    if (header.statements > MOST_PSB_STATEMENTS || (!is_first && scan->is_on != scan->was_on))
        return false;
    if (scan->is_on)
        add(scan, is_first ? CLUE_START : CLUE_WAYPOINT, header.address);
    return header.has_mode || !scan->is_on;
}

/* Only 64-bit code outside transactions. */
static bool take_mode(struct scan *scan, struct pt_packet_mode mode)
{
    if (mode.leaf == pt_mol_tsx)
        return !mode.bits.tsx.intx && !mode.bits.tsx.abrt;
    scan->knows_mode = true;
    return mode.bits.exec.csl && !mode.bits.exec.csd;
}

static bool take_in_header(struct scan *scan, const struct pt_packet *packet)
{
    struct header *header = &scan->header;

    switch (packet->type) {
    case ppt_mode:
        header->statements++;
        header->has_mode |= packet->payload.mode.leaf == pt_mol_exec;
        return take_mode(scan, packet->payload.mode);
    case ppt_cbr:
    case ppt_pip:
    case ppt_vmcs:
        header->statements++;
        return true;
    case ppt_fup:
        header->address = address_of(scan, packet);
        return header->address != NO_ADDRESS;
    case ppt_psbend:
        return end_header(scan);
    default:
        return false;
    }
}

static bool begin_header(struct scan *scan)
{
    scan->header = (struct header){.is_open = true, .address = NO_ADDRESS};
    scan->last_address = 0;
    scan->was_on = scan->is_on;
    scan->is_on = false;
    return true;
}

static bool take_while_on(struct scan *scan, const struct pt_packet *packet)
{
    if (is_interrupted(scan) && packet->type != ppt_tip && packet->type != ppt_tip_pgd)
        return false;
    switch (packet->type) {
    case ppt_tnt_64:
        return packet->payload.tnt.bit_size &&
               take_outcomes(scan, packet->payload.tnt.payload, packet->payload.tnt.bit_size);
    case ppt_tip:
        return add_address(scan, CLUE_TARGET, address_of(scan, packet));
    case ppt_fup:
        return add_address(scan, CLUE_INTERRUPT, address_of(scan, packet));
    case ppt_tip_pgd:
        add(scan, CLUE_EXIT, address_of(scan, packet));
        scan->is_on = false;
        return last_clue(scan)->value != NO_ADDRESS || packet->payload.ip.ipc == pt_ipc_suppressed;
    case ppt_cbr:
        add(scan, CLUE_TICK, 0);
        return true;
    case ppt_psb:
        return begin_header(scan);
    default:
        return false;
    }
}

static bool take_while_off(struct scan *scan, const struct pt_packet *packet)
{
    switch (packet->type) {
    case ppt_tip_pge:
        scan->is_on = true;
        scan->entry_modes = 0;
        return scan->knows_mode && add_address(scan, CLUE_ENTRY, address_of(scan, packet));
    case ppt_mode:
        scan->entry_modes += packet->payload.mode.leaf == pt_mol_exec;
        return scan->entry_modes <= 1 && take_mode(scan, packet->payload.mode);
    case ppt_psb:
        return begin_header(scan);
    case ppt_cbr:
    case ppt_pip:
    case ppt_stop:
        return true;
    default:
        return false;
    }
}

/* By erratum SKD007, the second byte of a CYC can be the first of an OVF. */
static bool may_hide_overflow(const struct scan *scan, const struct pt_packet *packet,
                              const u8 *after)
{
    return scan->config->errata.skd007 && packet->type == ppt_cyc && packet->size == 2 &&
           after < scan->config->end && *after == SECOND_OF_OVF;
}

/* These two return the packet's size, or 0 to give up. */
static size_t take_any_packet(struct scan *scan, const u8 *at)
{
    struct pt_packet packet;

    if (pt_pkt_sync_set(scan->packets, (u64)(at - scan->config->begin)) < 0 ||
        pt_pkt_next(scan->packets, &packet, sizeof(packet)) < 0 ||
        may_hide_overflow(scan, &packet, at + packet.size) ||
        !pt_clock_take(&scan->clock, &packet, scan->header.is_open))
        return 0;
    read_clock(scan);
    if (packet.type == ppt_tsc || packet.type == ppt_tma || packet.type == ppt_cyc)
        return packet.size;
    if (scan->header.is_open)
        return take_in_header(scan, &packet) ? packet.size : 0;
    return (scan->is_on ? take_while_on : take_while_off)(scan, &packet) ? packet.size : 0;
}

static inline size_t take_packet(struct scan *scan, const u8 *at, size_t left)
{
    u8 opcode = *at;

    if (!(opcode & 1) && opcode > OPCODE_EXTENDED) {
        u8 count = (u8)(30 - __builtin_clz(opcode)); /* between its stop bit and bit 0 */

        return take_outcomes(scan, opcode >> 1, count);
    }
    if (opcode % BIT(TIP_FORM_SHIFT) == OPCODE_TIP && scan->is_on && left > sizeof(u64)) {
        unsigned form = opcode >> TIP_FORM_SHIFT;
        u64 payload;

        memcpy(&payload, at + 1, sizeof(payload));
        return add_address(scan, CLUE_TARGET, expand_address(scan, form, payload))
                   ? 1 + address_bits(form) / 8
                   : 0;
    }
    if (opcode == OPCODE_MTC && left > 1) {
        pt_clock_take_mtc(&scan->clock, at[1]);
        read_clock(scan);
        return 2;
    }
    return opcode == OPCODE_PAD ? 1 : take_any_packet(scan, at);
}

bool clues_read(const struct pt_chunk *chunk, const struct pt_config *config, clue_list *clues)
{
    struct scan scan = {.chunk = chunk,
                        .config = config,
                        .packets = pt_pkt_alloc_decoder(config),
                        .clues = clues,
                        .clock.config = config,
                        .time = chunk->time};
    const u8 *at = config->begin, *end = config->end;

    if (!scan.packets)
        fail("there is no memory for a PT decoder");
    clues->count = 0;
    for (size_t size = 1; size && at < end; at += size)
        size = take_packet(&scan, at, (size_t)(end - at));
    pt_pkt_free_decoder(scan.packets);

    bool is_whole =
        at == end && !scan.header.is_open && !is_interrupted(&scan) && !scan.entry_modes;

    add(&scan, CLUE_END, 0);
    return is_whole;
}
