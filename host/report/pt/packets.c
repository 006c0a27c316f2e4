/* One line for each packet, under perf's names for them. */
#include <inttypes.h>
#include <linux/perf_event.h>

#include "host/report/pt/filter.h"
#include "host/report/pt/itrace.h"
#include "host/trace/pt/packets.h"
#include "host/util/log.h"

#define PERF_MAGIC           "PERFILE2"
#define PERF_DATA_SECTION    40 /* where the header has the data's offset and size */
#define PERF_RECORD_AUXTRACE 71

struct listing {
    FILE *out;
    struct trace *trace; /* NULL for packets from elsewhere */
    const struct filter *filter;
    u64 time, offset; /* of the bytes in hand */
    u64 last_ip;
    u64 owner;
};

static const char *const names[] = {
    [ppt_pad] = "PAD",         [ppt_psb] = "PSB",   [ppt_psbend] = "PSBEND",
    [ppt_fup] = "FUP",         [ppt_tip] = "TIP",   [ppt_tip_pge] = "TIP.PGE",
    [ppt_tip_pgd] = "TIP.PGD", [ppt_tnt_8] = "TNT", [ppt_tnt_64] = "TNT",
    [ppt_mode] = "MODE",       [ppt_pip] = "PIP",   [ppt_vmcs] = "VMCS",
    [ppt_cbr] = "CBR",         [ppt_tsc] = "TSC",   [ppt_tma] = "TMA",
    [ppt_mtc] = "MTC",         [ppt_cyc] = "CYC",   [ppt_stop] = "TraceSTOP",
    [ppt_ovf] = "OVF",         [ppt_mnt] = "MNT",   [ppt_exstop] = "EXSTOP",
    [ppt_mwait] = "MWAIT",     [ppt_pwre] = "PWRE", [ppt_pwrx] = "PWRX",
    [ppt_ptw] = "PTWRITE",
};

static u64 expand_address(u64 last, const struct pt_packet_ip *packet)
{
    unsigned bits = packet->ipc == pt_ipc_update_16   ? 16
                    : packet->ipc == pt_ipc_update_32 ? 32
                                                      : 48;

    if (packet->ipc == pt_ipc_full)
        return packet->ip;
    if (packet->ipc == pt_ipc_sext_48)
        last = packet->ip & BIT(47) ? UINT64_MAX : 0;
    return (last & ~(BIT(bits) - 1)) | (packet->ip & (BIT(bits) - 1));
}

static void print_address(struct listing *listing, const struct pt_packet_ip *packet)
{
    if (packet->ipc == pt_ipc_suppressed) {
        fputs(" no ip", listing->out);
        return;
    }

    u64 address = listing->last_ip = expand_address(listing->last_ip, packet);
    const struct place *place =
        listing->trace ? trace_place(listing->trace, listing->owner, address, listing->time) : NULL;

    fprintf(listing->out, " 0x%" PRIx64, address);
    if (place && place->symbol)
        fprintf(listing->out, " %s+0x%" PRIx64, place_function(place)->name,
                place->address - place->symbol->start);
}

/* The oldest first. */
static void print_outcomes(FILE *out, const struct pt_packet_tnt *packet)
{
    putc(' ', out);
    for (unsigned bit = packet->bit_size; bit--;)
        putc(packet->payload & BIT(bit) ? 'T' : 'N', out);
}

static void print_mode(FILE *out, const struct pt_packet_mode *packet)
{
    if (packet->leaf == pt_mol_tsx)
        fprintf(out, ".TSX TXAbort:%u InTX:%u", packet->bits.tsx.abrt, packet->bits.tsx.intx);
    else
        fprintf(out, ".Exec %u", packet->bits.exec.csl ? 64 : packet->bits.exec.csd ? 32 : 16);
}

static void print_payload(struct listing *listing, const struct pt_packet *packet)
{
    FILE *out = listing->out;

    switch (packet->type) {
    case ppt_fup:
    case ppt_tip:
    case ppt_tip_pge:
    case ppt_tip_pgd:
        print_address(listing, &packet->payload.ip);
        break;
    case ppt_tnt_8:
    case ppt_tnt_64:
        print_outcomes(out, &packet->payload.tnt);
        break;
    case ppt_mode:
        print_mode(out, &packet->payload.mode);
        break;
    case ppt_tma:
        fprintf(out, " CTC 0x%x FC 0x%x", packet->payload.tma.ctc, packet->payload.tma.fc);
        break;
    case ppt_mtc:
    case ppt_cbr:
        fprintf(out, " 0x%x",
                packet->type == ppt_mtc ? packet->payload.mtc.ctc : packet->payload.cbr.ratio);
        break;
    case ppt_tsc:
    case ppt_cyc:
    case ppt_pip:
    case ppt_vmcs:
    case ppt_mnt:
    case ppt_ptw: /* each starts with its one number */
        fprintf(out, " 0x%" PRIx64, packet->payload.tsc.tsc);
        break;
    default:
        break;
    }
}

static bool print_packet(void *context, size_t offset, const struct pt_packet *packet)
{
    struct listing *listing = context;
    const char *name = packet->type < ARRAY_SIZE(names) ? names[packet->type] : NULL;

    if (packet->type == ppt_psb)
        listing->last_ip = 0;
    if (packet->type == ppt_pad)
        return true;
    fprintf(listing->out, "%08" PRIx64 "  %s", listing->offset + offset, name ? name : "unknown");
    print_payload(listing, packet);
    putc('\n', listing->out);
    return true;
}

/* From the packet at `start`. */
static void print_bytes(struct listing *listing, struct bytes bytes, size_t start)
{
    u64 base = listing->offset;

    while (start < bytes.size) {
        listing->offset = base + start;

        size_t end = start + pt_each_packet((struct bytes){bytes.data + start, bytes.size - start},
                                            print_packet, listing);

        if (end < bytes.size)
            fprintf(listing->out, "# %08" PRIx64 ": no whole packet; on at the next PSB\n",
                    base + end);
        start = pt_find_psb(bytes, MAX(end, start + 1));
    }
    listing->offset = base + bytes.size;
}

static void print_chunk(void *context, const struct pt_chunk *chunk)
{
    struct listing *listing = context;

    if (!chunk_passes(listing->filter, listing->trace, chunk))
        return;
    if (listing->owner != pt_chunk_owner(chunk) || listing->time != chunk->time)
        fprintf(listing->out, "# thread %u on CPU %u\n", chunk->thread, chunk->cpu);
    if (chunk->gap_before)
        fputs("# gap\n", listing->out);
    listing->owner = pt_chunk_owner(chunk);
    listing->time = chunk->time;
    print_bytes(listing, chunk->bytes, 0);
    if (chunk->gap_after)
        fputs("# gap\n", listing->out);
}

static void flush(void *listing)
{
    fflush(((struct listing *)listing)->out);
}

void itrace_print_packets(const struct script *script)
{
    struct listing listing = {
        .out = script->out, .trace = script->trace, .filter = &script->options->filter};

    pt_each_chunk(script->trace,
                  &(struct chunk_visitor){print_chunk, flush, &listing, .heeds_time = true});
}

static u64 number_at(struct bytes file, u64 offset)
{
    u64 number = 0;

    if (offset < file.size && file.size - offset >= sizeof(number))
        memcpy(&number, file.data + offset, sizeof(number));
    return number;
}

/* An AUXTRACE record starts with the size of the bytes that follow it. */
static void print_perf_data(struct listing *listing, struct bytes file)
{
    u64 at = MIN(number_at(file, PERF_DATA_SECTION), file.size);
    u64 end = at + MIN(number_at(file, PERF_DATA_SECTION + sizeof(u64)), file.size - at);
    struct perf_event_header header;

    while (end - at >= sizeof(header)) {
        memcpy(&header, file.data + at, sizeof(header));
        if (header.size < sizeof(header) || header.size > end - at)
            return;

        u64 size = header.type == PERF_RECORD_AUXTRACE ? number_at(file, at + sizeof(header)) : 0;

        at += header.size;
        size = MIN(size, end - at);
        if (size)
            fprintf(listing->out, "# %" PRIu64 " bytes at 0x%" PRIx64 " in the file\n", size, at);
        print_bytes(listing, (struct bytes){file.data + at, size}, 0);
        at += size;
    }
}

static bool starts_with(struct bytes file, const char *magic)
{
    return file.size >= strlen(magic) && !memcmp(file.data, magic, strlen(magic));
}

bool is_foreign_pt_file(struct bytes file)
{
    return file.size >= TRACE_MAGIC_SIZE && !starts_with(file, TRACE_MAGIC);
}

void itrace_print_foreign_packets(FILE *out, const char *path, struct bytes file)
{
    struct listing listing = {.out = out};

    if (starts_with(file, PERF_MAGIC))
        print_perf_data(&listing, file);
    else if (pt_find_psb(file, 0) < file.size)
        print_bytes(&listing, file, pt_find_psb(file, 0));
    if (!listing.offset)
        fail("%s is no baretrace trace, and holds no Intel PT; name another with -i FILE", path);
}
