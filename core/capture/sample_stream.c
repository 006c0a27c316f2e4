#include "core/capture/sample_stream.h"

#include "core/base/clock.h"
#include "core/base/panic.h"
#include "core/capture/capture.h"
#include "core/link/link.h"
#include "core/link/outbox.h"
#include "core/memory/pages.h"

#define LARGEST_TARGET    3584 /* the largest sample still fits behind this much */
#define TYPICAL_SAMPLE    32
#define LONGEST_WAIT_NS   (100 * NS_PER_MS)
#define FRAMES_PER_REPEAT 4

struct sample_stream {
    struct sample_encoder encoder;
    u8 payload[FRAME_MAX_PAYLOAD];
    struct writer out; /* zeroed while no frame is open */
    const u8 *full_at;
    u64 send_by;
    u64 frames_sent;
    u64 in_frame[MAX_EVENTS], sent[MAX_EVENTS];
    size_t next_cpu;
    bool ended;
};

static struct sample_stream *stream JOB_STATE;

bool sample_stream_begin(void)
{
    static const struct sample largest = {.depth = SAMPLE_MAX_DEPTH,
                                          .value_count = SAMPLE_MAX_VALUES,
                                          .branch_count = SAMPLE_MAX_BRANCHES};

    if (LARGEST_TARGET + sample_coded_limit(&largest) > FRAME_MAX_PAYLOAD)
        panic("a sample may not fit into its frame");
    stream = pages_alloc(sizeof(*stream), PAGES_FOR_PROGRAM, service_cpu->node);
    return stream != NULL;
}

void sample_stream_release(void)
{
    pages_free(stream, sizeof(*stream));
    stream = NULL;
}

static bool frame_is_full(void)
{
    return stream->out.next && stream->out.next >= stream->full_at;
}

static void open_frame(void)
{
    /* Where a lost frame cannot be had again, none may depend on another. */
    bool afresh = !link_is_two_way() || stream->frames_sent == 0;

    stream->out = (struct writer){stream->payload, stream->payload + FRAME_MAX_PAYLOAD, false};
    stream->full_at = stream->payload + MIN(link_payload_size(), LARGEST_TARGET) - TYPICAL_SAMPLE;
    stream->send_by = clock_after(LONGEST_WAIT_NS);
    sample_encoder_begin(&stream->encoder, &stream->out, afresh, (u8)stream->frames_sent);
}

static void send_frame(void)
{
    link_send(MSG_SAMPLES,
              (struct bytes){stream->payload, (size_t)(stream->out.next - stream->payload)});
    stream->out = (struct writer){0};
    for (size_t event = 0; event < capture_event_count(); event++) {
        stream->sent[event] += stream->in_frame[event];
        stream->in_frame[event] = 0;
    }
    if (++stream->frames_sent % FRAMES_PER_REPEAT == 0)
        outbox_repeat_one();
}

static void encode(const struct record *record, u16 cpu)
{
    stream->in_frame[record->event]++;
    sample_encode(&stream->encoder, &stream->out,
                  &(struct sample){
                      .time = record->time,
                      .period = record->period,
                      .thread = record->thread,
                      .cpu = cpu,
                      .event = record->event,
                      .end = record->end,
                      .depth = record->depth,
                      .kernel_depth = record->kernel_depth,
                      .value_count = record->value_count,
                      .branch_count = (u8)record->branch_count,
                      .frames = record_frames(record),
                      .values = record->words,
                      .branches = record_branches(record),
                  });
}

static void drain_recorder(struct recorder *recorder)
{
    if (!recorder || !ring_used(&recorder->ring))
        return;

    struct ring *ring = &recorder->ring;
    const u64 end = ring->tail + ring_used(ring);
    const u16 cpu = recorder->cpu->index;
    u64 position = ring->tail;

    if (!stream->out.next)
        open_frame();
    while (position != end && stream->out.next < stream->full_at) {
        const struct record *record = ring_place(ring, position);

        position = ring_position_after(ring, position, record_size(record));
        encode(record, cpu);
    }
    ring_consume_to(ring, position);
}

bool sample_stream_drain(void)
{
    if (!stream)
        return false;
    /* Each frame starts with another CPU, so that a slow link treats them alike. */
    for (size_t i = 0; i < program_cpu_count && !frame_is_full(); i++) {
        const struct cpu_capture *own = program_cpus[stream->next_cpu]->capture;

        drain_recorder(observe(own->in_trap));
        drain_recorder(own->in_nmi);
        stream->next_cpu = (stream->next_cpu + 1) % program_cpu_count;
    }
    if (!stream->out.next || !(frame_is_full() || stream->ended || clock_now() >= stream->send_by))
        return false;
    send_frame();
    return true;
}

void sample_stream_end(void)
{
    if (stream)
        stream->ended = true;
}

static void add_tally(struct totals_message *totals, const struct recorder *recorder)
{
    if (!recorder)
        return;
    totals->taken += observe(recorder->tallies[totals->event].taken);
    totals->filtered += observe(recorder->tallies[totals->event].filtered);
    totals->lost += observe(recorder->tallies[totals->event].lost);
}

void sample_stream_report_totals(bool final)
{
    for (size_t event = 0; event < capture_event_count(); event++) {
        struct totals_message totals = {
            .time = clock_now(),
            .event = event,
            .sent = stream->sent[event],
        };

        for_each_program_cpu(cpu) {
            add_tally(&totals, cpu->capture->in_nmi);
            add_tally(&totals, observe(cpu->capture->in_trap));
        }
        if (final) {
            outbox_describe(&totals_layout, &totals);
        } else {
            totals.taken = totals.sent + totals.filtered + totals.lost;
            outbox_send(&totals_layout, &totals);
        }
    }
}
