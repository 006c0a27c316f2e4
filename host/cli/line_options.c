#include "host/cli/line_options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "host/cli/console_options.h"
#include "host/util/log.h"
#include "host/util/quantity.h"
#include "lib/link/serial.h"
#include "lib/link/stick.h"
#include "lib/link/window.h"

#define WINDOW_ALIGNMENT (4 * KIB)
#define MAX_ADDRESS      BIT(46)
#define MAX_UART_CLOCK   4000000000
#define MAX_UART_STRIDE  64

static struct link_setup_message setup;
static unsigned transport, encoding;
static u64 stick_room;

static bool names_legacy_port(const char *text)
{
    for (size_t i = 0; i < ARRAY_SIZE(legacy_uarts); i++) {
        if (!strcasecmp(text, legacy_uarts[i].name)) {
            setup.uart_address = legacy_uarts[i].port;
            return true;
        }
    }
    return false;
}

static bool names_address(const char *text, const char *prefix, u64 limit)
{
    return !strncmp(text, prefix, strlen(prefix)) &&
           parse_number(text + strlen(prefix), &setup.uart_address) && setup.uart_address &&
           setup.uart_address < limit;
}

static void take_uart(const struct option_use *use)
{
    if (!strcmp(use->value, "pci"))
        setup.uart_place = UART_ON_PCI;
    else if (names_legacy_port(use->value) || names_address(use->value, "io:", UINT16_MAX))
        setup.uart_place = UART_AT_PORT;
    else if (names_address(use->value, "mmio:", MAX_ADDRESS))
        setup.uart_place = UART_IN_MEMORY;
    else
        option_fail(use, "expected com1 to com4, pci, io:0x2f8 or mmio:0xfe032000");
}

static void take_window(const struct option_use *use)
{
    const char *at = strchr(use->value, '@');
    char *size = xprintf("%.*s", (int)strcspn(use->value, "@"), use->value);

    if (!at || !parse_size(size, &setup.window_size) || !parse_size(at + 1, &setup.window_address))
        option_fail(use, "expected SIZE@ADDRESS, such as 64M@0x100000000");
    if (setup.window_size < WINDOW_MIN_SIZE || setup.window_size > WINDOW_MAX_SIZE)
        option_fail(use, "a window takes from 1 MiB to 4 GiB");
    if (setup.window_address < MIB || setup.window_address >= MAX_ADDRESS ||
        (setup.window_address | setup.window_size) % WINDOW_ALIGNMENT)
        option_fail(use, "a window is whole pages of 4 KiB, above the first MiB");
    free(size);
}

static void take_stick(const struct option_use *use)
{
    stick_room = STICK_DEFAULT_ROOM;
    if (use->value)
        take_size(use);
}

static void check_line(void)
{
    static const char *const about_serial[] = {"baud", "encoding", "uart", "uart-clock",
                                               "uart-stride"};
    u64 baud = setup.baud ? setup.baud : DEFAULT_BAUD;

    if (stick_room) {
        option_reject("transport", "with --to-stick");
        option_reject("window", "with --to-stick");
        for (size_t i = 0; i < ARRAY_SIZE(about_serial); i++)
            option_reject(about_serial[i], "with --to-stick");
        transport = TRANSPORT_STICK;
    }
    if (setup.window_address && !option_given("transport"))
        transport = TRANSPORT_WINDOW;
    if (transport == TRANSPORT_SERIAL)
        option_reject("window", "with --transport serial");
    for (size_t i = 0; transport == TRANSPORT_WINDOW && i < ARRAY_SIZE(about_serial); i++)
        option_reject(about_serial[i], "on a memory window");
    if (setup.uart_stride & (setup.uart_stride - 1))
        fail("--uart-stride %" PRIu64 ": expected a power of two, usually 1 or 4",
             setup.uart_stride);
    if (setup.uart_clock && !uart_divisor_for(setup.uart_clock, baud))
        fail("a UART clock of %" PRIu64 " Hz cannot make %" PRIu64
             " baud; choose a --baud that is the clock over a multiple of 16",
             setup.uart_clock, baud);
    if (!setup.uart_clock && !uart_divisor_for(UART_PC_CLOCK, baud))
        log_warning("a PC's UART cannot make %" PRIu64
                    " baud; unless the board's SPCR gives its clock, add --uart-clock",
                    baud);
}

static const struct option_spec line_specs[] = {
    {"to-stick", 0, "[=SIZE]",
     "write the trace to the stick itself, which gets this much room (default 256M)", take_stick,
     .target = &stick_room, .min = MIB, .max = 4 * GIB},
    {"transport", 0, "LINK", "serial (the default), or shm for a memory window", take_choice,
     .target = &transport, .choices = transport_names},
    {"baud", 0, "N", "the UART's rate (default: as the firmware's SPCR says, else 115200)",
     take_number, .target = &setup.baud, .min = MIN_BAUD, .max = MAX_BAUD},
    {"encoding", 0, "KIND",
     "auto (text, and binary once a host finds the line clean; the default), text or binary",
     take_choice, .target = &encoding, .choices = encoding_names},
    {"uart", 0, "WHERE",
     "com1 to com4, pci, io:PORT or mmio:ADDRESS (default: the first that answers of SPCR, DBG2, "
     "com1 to com4 and PCI)",
     take_uart, .target = NULL},
    {"uart-clock", 0, "HZ", "the UART's input clock (default 1843200, or as the firmware set it)",
     take_number, .target = &setup.uart_clock, .min = 1, .max = MAX_UART_CLOCK},
    {"uart-stride", 0, "BYTES",
     "from one UART register to the next; from 4 on, accesses are 32-bit", take_number,
     .target = &setup.uart_stride, .min = 1, .max = MAX_UART_STRIDE},
    {"window", 0, "SIZE@ADDRESS", "write to this physical range, and not to an ivshmem device",
     take_window, .target = NULL},
    {0},
};

const struct option_group line_options = {"Line", line_specs, check_line};

struct link_setup_message line_from_options(void)
{
    setup.transport = transport;
    setup.encoding = encoding;
    return setup;
}

u64 stick_room_from_options(void)
{
    return stick_room;
}
