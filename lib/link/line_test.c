#include "lib/link/line_test.h"

#include "lib/link/messages.h"
#include "lib/string.h"

/*
 * What follows every byte value, 0xff last. A console that acts on these does something harmless:
 * 0xf1 makes a telnet no-op, "~~" is one tilde, and XON undoes the XOFF that went before.
 */
static const u8 sequences[] = {0xf1, '\r', '\n', '~', '~', '\r', '~', '~', '\r', 0, 0x11};

size_t line_test_seal(bool from_host, u8 out[LINE_TEST_MAX_SIZE])
{
    u8 *payload = out + FRAME_HEADER_SIZE;
    size_t size = 0;

    for (; size <= UINT8_MAX; size++)
        payload[size] = (u8)size;
    memcpy(payload + size, sequences, sizeof(sequences));

    struct frame frame = {
        .type = MSG_LINE_TEST,
        .from_host = from_host,
        .payload = {payload, size + sizeof(sequences)},
    };
    return frame_seal(&frame, out);
}

bool holds_console_escape(struct bytes bytes)
{
    for (size_t i = 1; i < bytes.size; i++) {
        u8 before = bytes.data[i - 1];

        if (bytes.data[i] == '~' ? before == '\r' || before == '\n'
                                 : before == '~' && bytes.data[i] == '.')
            return true;
    }
    return false;
}
