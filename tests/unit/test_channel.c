/* Two channels, joined by a simulated serial line with seeded faults. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "host/util/memory.h"
#include "lib/link/channel.h"

#define TICK           (10 * NS_PER_MS)
#define BYTES_PER_TICK 115 /* 115200 baud */
#define TICKS_A_SECOND 100
#define DELAY_TICKS    8
#define PATIENCE       (600 * TICKS_A_SECOND)

enum console {
    CLEAN,
    SEVEN_BIT,
    EATS_FLOW_CONTROL,
    ADDS_CR,
    SSH,
    CUT
};

struct side {
    struct channel channel;
    u8 queue[SEND_QUEUE_MIN_SIZE];
    struct buffer on_the_way[DELAY_TICKS]; /* from this side */
    enum console console;
    u8 last_byte;
    u64 bytes_written;
    u32 sent, to_send, received, overheard;
    bool stalled;
};

static struct {
    struct side *kernel, *host;
    u64 tick, random;
    u32 damage_one_in;
    size_t payload_limit;
} world;

static u32 random_below(u32 limit)
{
    world.random = world.random * 6364136223846793005 + 1442695040888963407;
    return (u32)(world.random >> 33) % limit;
}

/* Depends on the number alone, so that the receiver can work it out again. */
static struct bytes payload_of(u32 sequence, u8 *out)
{
    u32 state = sequence * 2654435761u + 1;
    size_t size = world.payload_limit - (state >> 8) % (world.payload_limit / 8 + 1);

    for (size_t i = 0; i < size; i++)
        out[i] = (u8)((state = state * 1664525 + 1013904223) >> 24);
    return (struct bytes){out, size};
}

static void free_side(struct side *side)
{
    for (size_t i = 0; side && i < DELAY_TICKS; i++)
        free(side->on_the_way[i].data);
    free(side);
}

static struct side *new_side(struct channel_config config)
{
    struct side *side = xcalloc(1, sizeof(*side));

    config.is_slow = true;
    config.identity = random_below(UINT32_MAX) + 1;
    config.queue = side->queue;
    config.queue_size = sizeof(side->queue);
    channel_open(&side->channel, &config, world.tick * TICK);
    return side;
}

static void start_host(struct channel_config config)
{
    config.is_host = true;
    free_side(world.host);
    world.host = new_side(config);
}

static void start(u64 seed, bool two_way, u32 frames)
{
    free_side(world.kernel);
    free_side(world.host);
    memset(&world, 0, sizeof(world));
    world.random = seed;
    world.payload_limit = SERIAL_PAYLOAD_SIZE;
    world.kernel = new_side((struct channel_config){.speaks_first = true});
    world.kernel->to_send = frames;
    channel_begin_run(&world.kernel->channel, two_way);
    start_host((struct channel_config){0});
}

static void carry_byte(struct side *from, u8 byte, struct buffer *line)
{
    u8 before = from->last_byte;

    from->last_byte = byte;
    if (from->console == SSH && before == '~')
        assert_int_not_equal(byte, '.');
    if (from->console == CUT ||
        (from->console == EATS_FLOW_CONTROL && (byte == 0x11 || byte == 0x13)))
        return;
    if (from->console == ADDS_CR && byte == '\n')
        buffer_append(line, "\r", 1);
    if (from->console == SEVEN_BIT)
        byte &= 0x7f;

    unsigned copies = 1;
    if (world.damage_one_in && !random_below(world.damage_one_in)) {
        copies = random_below(3);
        byte ^= copies == 1 ? (u8)BIT(random_below(8)) : 0;
    }
    while (copies--)
        buffer_append(line, &byte, 1);
}

static void transmit(struct side *side, struct buffer *line)
{
    u8 payload[FRAME_MAX_PAYLOAD];

    while (side->sent < side->to_send && send_queue_has_room(&side->channel.send_queue))
        channel_send(&side->channel, MSG_OUTPUT, payload_of(side->sent++, payload));
    for (unsigned i = 0; i < BYTES_PER_TICK; i++) {
        struct bytes output = channel_output(&side->channel, world.tick * TICK);

        if (!output.size)
            break;
        carry_byte(side, output.data[0], line);
        channel_wrote(&side->channel, 1);
        side->bytes_written++;
    }
}

static void check_payload(const struct frame *frame)
{
    u8 payload[FRAME_MAX_PAYLOAD];
    struct bytes expected = payload_of(frame->sequence, payload);

    assert_int_equal(frame->payload.size, expected.size);
    assert_memory_equal(frame->payload.data, expected.data, expected.size);
}

static void take_in(struct side *side, struct buffer *line)
{
    struct frame frame;
    size_t capacity;
    u8 *room = decoder_room(&side->channel.decoder, &capacity);

    if (line->size)
        memcpy(room, line->data, line->size);
    channel_filled(&side->channel, line->size, world.tick * TICK);
    line->size = 0;
    for (; channel_digest(&side->channel, world.tick * TICK, false, &frame); side->overheard++)
        check_payload(&frame);
    while (!side->stalled && channel_receive(&side->channel, &frame)) {
        assert_int_equal(frame.sequence, side->received++);
        check_payload(&frame);
    }
}

static void run_for(u64 ticks)
{
    for (; ticks; ticks--, world.tick++) {
        size_t place = world.tick % DELAY_TICKS;

        take_in(world.host, &world.kernel->on_the_way[place]);
        take_in(world.kernel, &world.host->on_the_way[place]);
        transmit(world.kernel, &world.kernel->on_the_way[place]);
        transmit(world.host, &world.host->on_the_way[place]);
    }
}

static bool has_all_from(const struct side *side, const struct side *other)
{
    return side->received == other->to_send && channel_is_flushed(&other->channel);
}

static void run_until_delivered(void)
{
    u64 limit = world.tick + PATIENCE;

    while (!has_all_from(world.host, world.kernel) || !has_all_from(world.kernel, world.host)) {
        assert_true(world.tick < limit);
        run_for(1);
    }
}

static void test_damaged_line_delivers_all_in_order_both_ways(void **state)
{
    for (u64 seed = 1; seed <= 12; seed++) {
        start(seed, true, 600);
        world.damage_one_in = seed % 2 ? 10000 : 1000;
        world.host->to_send = 300;
        run_until_delivered();
        assert_true(world.kernel->channel.send_queue.resent > 0);
    }
}

static void test_largest_frames_cross_a_damaged_line(void **state)
{
    start(7, true, 12);
    world.payload_limit = FRAME_MAX_PAYLOAD;
    world.damage_one_in = 10000;
    run_until_delivered();
}

static void test_only_damaged_frames_are_sent_again(void **state)
{
    start(3, true, 1000);
    run_until_delivered();
    assert_int_equal(world.kernel->channel.send_queue.resent, 0);

    /* 1 - (1 - 1/10000)^500 is 5%. */
    start(3, true, 1000);
    world.damage_one_in = 10000;
    run_until_delivered();
    assert_in_range(world.kernel->channel.send_queue.resent, 25, 85);
}

static void test_clean_line_turns_binary_and_carries_85_percent_payload(void **state)
{
    start(5, true, 1000);
    run_until_delivered();
    assert_true(1000 * (SERIAL_PAYLOAD_SIZE * 15 / 16) > world.tick * BYTES_PER_TICK * 85 / 100);
}

static void test_consoles_that_change_bytes_stay_text_and_lose_nothing(void **state)
{
    for (enum console console = SEVEN_BIT; console <= ADDS_CR; console++) {
        start(console, true, 100);
        world.kernel->console = world.host->console = console;
        world.host->to_send = 100;
        run_until_delivered();
        assert_true(world.host->channel.decoder.was_text);
        assert_int_equal(world.kernel->channel.send_queue.resent, 0);
    }
}

static void test_the_escape_that_closes_ssh_is_never_sent(void **state)
{
    start(9, true, 1000);
    world.kernel->console = world.host->console = SSH;
    world.host->to_send = 1000;
    run_until_delivered();
}

static void test_receiver_that_stalls_holds_the_sender_back(void **state)
{
    start(11, true, 2000);
    world.host->stalled = true;
    run_for(60 * TICKS_A_SECOND);
    assert_int_equal(world.kernel->channel.send_queue.sent, FRAMES_IN_FLIGHT);
    assert_false(send_queue_has_room(&world.kernel->channel.send_queue));
    world.host->stalled = false;
    run_until_delivered();
    assert_int_equal(world.kernel->channel.send_queue.resent, 0);
}

static void test_one_way_run_flows_with_no_return_path(void **state)
{
    start(13, false, 1000);
    world.host->console = CUT;
    run_for(90 * TICKS_A_SECOND);
    assert_true(channel_is_flushed(&world.kernel->channel));
    assert_int_equal(world.host->overheard, 1000);
}

static void test_host_is_silent_until_it_hears_a_kernel(void **state)
{
    start(14, false, 0);
    world.kernel->console = CUT;
    run_for(30 * TICKS_A_SECOND);
    assert_int_equal(world.host->bytes_written, 0);
}

static void test_late_host_and_returning_host_each_get_it_all(void **state)
{
    start(15, false, 300);
    world.kernel->console = CUT;
    run_for(100 * TICKS_A_SECOND);
    assert_true(channel_is_flushed(&world.kernel->channel));

    world.kernel->console = CLEAN;
    run_until_delivered();
    start_host((struct channel_config){0});
    run_until_delivered();
}

static void test_late_host_gets_what_the_queue_still_holds(void **state)
{
    start(16, false, 2000);
    world.kernel->console = CUT;
    run_for(200 * TICKS_A_SECOND);

    world.kernel->console = CLEAN;
    world.host->received = world.kernel->channel.send_queue.first;
    assert_in_range(world.host->received, 1,
                    2000 - SEND_QUEUE_MIN_SIZE / (SERIAL_PAYLOAD_SIZE + 32));
    run_until_delivered();
}

static void test_line_that_is_cut_for_a_while_loses_nothing(void **state)
{
    for (u64 seed = 0; seed < 8; seed++) {
        start(seed, seed % 2, 300);
        world.payload_limit = seed < 4 ? SERIAL_PAYLOAD_SIZE : 900;
        run_for(300 + random_below(100));
        world.kernel->console = world.host->console = CUT;
        run_for(100 + random_below(1500));
        world.kernel->console = world.host->console = CLEAN;
        run_until_delivered();
    }
}

static void test_host_with_a_new_job_passes_over_the_old_run(void **state)
{
    start(17, true, 100);
    start_host((struct channel_config){.speaks_first = true, .skips_backlog = true});
    world.host->received = 100;
    world.host->stalled = true;
    run_for(TICKS_A_SECOND);
    channel_send(&world.kernel->channel, MSG_END, (struct bytes){0});
    run_for(TICKS_A_SECOND);
    assert_true(channel_is_flushed(&world.kernel->channel));
    world.host->stalled = false;
    assert_true(world.kernel->bytes_written < 4 * SERIAL_PAYLOAD_SIZE);

    channel_begin_run(&world.kernel->channel, true);
    world.kernel->sent = world.host->received = 0;
    run_until_delivered();
    assert_false(world.host->channel.peer.restarted);
}

static void test_kernel_that_reboots_is_noticed(void **state)
{
    start(19, true, 10);
    run_until_delivered();
    free_side(world.kernel);
    world.kernel = new_side((struct channel_config){.speaks_first = true});
    run_for(TICKS_A_SECOND);
    assert_true(world.host->channel.peer.restarted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_damaged_line_delivers_all_in_order_both_ways),
        cmocka_unit_test(test_largest_frames_cross_a_damaged_line),
        cmocka_unit_test(test_only_damaged_frames_are_sent_again),
        cmocka_unit_test(test_clean_line_turns_binary_and_carries_85_percent_payload),
        cmocka_unit_test(test_consoles_that_change_bytes_stay_text_and_lose_nothing),
        cmocka_unit_test(test_the_escape_that_closes_ssh_is_never_sent),
        cmocka_unit_test(test_receiver_that_stalls_holds_the_sender_back),
        cmocka_unit_test(test_one_way_run_flows_with_no_return_path),
        cmocka_unit_test(test_host_is_silent_until_it_hears_a_kernel),
        cmocka_unit_test(test_late_host_and_returning_host_each_get_it_all),
        cmocka_unit_test(test_late_host_gets_what_the_queue_still_holds),
        cmocka_unit_test(test_line_that_is_cut_for_a_while_loses_nothing),
        cmocka_unit_test(test_host_with_a_new_job_passes_over_the_old_run),
        cmocka_unit_test(test_kernel_that_reboots_is_noticed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
