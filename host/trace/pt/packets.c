#include "host/trace/pt/packets.h"

#include "host/util/log.h"

static const char psb[] = "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";
static const char overflow[] = "\x02\xf3";

struct pt_config pt_config_over(struct bytes bytes)
{
    return (struct pt_config){.size = sizeof(struct pt_config),
                              .begin = (u8 *)bytes.data,
                              .end = (u8 *)bytes.data + bytes.size};
}

size_t pt_find_psb(struct bytes bytes, size_t from)
{
    const u8 *found =
        from < bytes.size ? memmem(bytes.data + from, bytes.size - from, psb, PSB_SIZE) : NULL;
    size_t start = found ? (size_t)(found - bytes.data) : bytes.size;

    /* The packet before it may end in the same two bytes; the one after cannot start with them. */
    while (start + PSB_SIZE + 2 <= bytes.size && !memcmp(bytes.data + start + PSB_SIZE, psb, 2))
        start += 2;
    return start;
}

size_t pt_each_packet(struct bytes bytes, packet_visitor *visit, void *context)
{
    if (!bytes.size)
        return 0;

    struct pt_config config = pt_config_over(bytes);
    struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
    struct pt_packet packet;
    size_t offset = 0;

    if (!decoder)
        fail("there is no memory for a PT decoder");
    for (bool goes_on = pt_pkt_sync_set(decoder, 0) >= 0;
         goes_on && pt_pkt_next(decoder, &packet, sizeof(packet)) > 0; offset += packet.size)
        goes_on = visit(context, offset, &packet);
    pt_pkt_free_decoder(decoder);
    return offset;
}

static bool seek_header_end(void *has_ended, size_t offset, const struct pt_packet *packet)
{
    (void)offset;
    *(bool *)has_ended = packet->type == ppt_psbend || packet->type == ppt_ovf;
    return !*(bool *)has_ended;
}

size_t pt_psb_header_size(struct bytes bytes)
{
    bool has_ended = false;
    size_t size = pt_each_packet(bytes, seek_header_end, &has_ended);

    return has_ended ? size : 0;
}

static bool seek_time(void *found, size_t offset, const struct pt_packet *packet)
{
    (void)offset;
    *(struct pt_packet *)found = *packet;
    return packet->type != ppt_tsc && packet->type != ppt_psbend;
}

bool pt_first_psb_time(struct bytes bytes, u64 *time)
{
    size_t start = pt_find_psb(bytes, 0);
    struct pt_packet last = {0};

    if (start < bytes.size)
        pt_each_packet((struct bytes){bytes.data + start, bytes.size - start}, seek_time, &last);
    if (last.type == ppt_tsc)
        *time = last.payload.tsc.tsc;
    return last.type == ppt_tsc;
}

static bool count_overflow(void *count, size_t offset, const struct pt_packet *packet)
{
    (void)offset;
    *(u64 *)count += packet->type == ppt_ovf;
    return true;
}

/* Few chunks hold those two bytes even by chance, and the search is far faster than decoding. */
u64 pt_count_overflows(struct bytes bytes)
{
    u64 count = 0;

    if (bytes.size && memmem(bytes.data, bytes.size, overflow, strlen(overflow)))
        pt_each_packet(bytes, count_overflow, &count);
    return count;
}
