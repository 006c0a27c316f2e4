#include "drivers/pci_serial.h"

#include "arch/io.h"

#define CLASS_SERIAL      0x0700
#define CLASS_MULTIPORT   0x0702
#define CLASS_OTHER_PORTS 0x0780 /* only known cards: Intel's management engine is here too */

#define VENDOR_ID_PERICOM 0x12d8
#define VENDOR_ID_EXAR    0x13a8
#define VENDOR_ID_OXFORD  0x1415
#define VENDOR_ID_WCH     0x1c00
#define VENDOR_ID_INTEL   0x8086

#define LPSS_CLOCK  0x200
#define LPSS_RESETS 0x204
#define LPSS_STRIDE 4

#define CLOCK_ON        0x00000001u
#define CLOCK_UNDIVIDED 0x00010002u /* times 1, over 1 */
#define CLOCK_UPDATE    0x80000000u
#define OUT_OF_RESET    0x3u

static const struct {
    u16 vendor, first_device, last_device;
    struct pci_serial serial;
} cards[] = {
    {VENDOR_ID_WCH, 0x3250, 0x3253, {.offset = 0xc0}},                   /* CH382 */
    {VENDOR_ID_WCH, 0x3470, 0x3470, {.offset = 0xc0}},                   /* CH384 */
    {VENDOR_ID_WCH, 0x3853, 0x3853, {.offset = 0xc0}},                   /* CH384 */
    {VENDOR_ID_OXFORD, 0xc000, 0xcfff, {0x1000, 62500000, .stride = 1}}, /* OXPCIe */
    {VENDOR_ID_PERICOM, 0x7951, 0x7958, {.clock = 14745600}},            /* PI7C9X795x */
    {VENDOR_ID_EXAR, 0x0352, 0x0358, {.clock = 125000000, .stride = 1}}, /* XR17V35x */
};

/* Skylake to Ice Lake, and Jasper Lake. */
static const u16 lpss_at_120_mhz[] = {
    0x02a8, 0x02a9, 0x02c7, 0x06a8, 0x06a9, 0x06c7, 0x34a8, 0x34a9, 0x34c7, 0x4da8,
    0x4da9, 0x4dc7, 0x9d27, 0x9d28, 0x9d66, 0x9da8, 0x9da9, 0x9dc7, 0xa127, 0xa128,
    0xa166, 0xa2a7, 0xa2a8, 0xa2e6, 0xa328, 0xa329, 0xa347, 0xa3a7, 0xa3a8, 0xa3e6,
};

/* Apollo, Gemini and Elkhart Lake, and Tiger Lake to Lunar Lake. */
static const u16 lpss_at_100_mhz[] = {
    0x31bc, 0x31be, 0x31c0, 0x31ee, 0x43a7, 0x43a8, 0x43a9, 0x4b28, 0x4b29, 0x4b4d, 0x51a8,
    0x51a9, 0x51c7, 0x54a8, 0x54a9, 0x54c7, 0x5abc, 0x5abe, 0x5ac0, 0x5aee, 0x7725, 0x7726,
    0x7752, 0x7a28, 0x7a29, 0x7a7e, 0x7aa8, 0x7aa9, 0x7afe, 0x7e25, 0x7e26, 0x7e52, 0x7f28,
    0x7f29, 0x7f5c, 0xa0a8, 0xa0a9, 0xa0c7, 0xa825, 0xa826, 0xa852,
};

static bool is_among(u16 device, const u16 *devices, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (devices[i] == device)
            return true;
    }
    return false;
}

static u32 lpss_clock(u16 device)
{
    if (is_among(device, lpss_at_120_mhz, ARRAY_SIZE(lpss_at_120_mhz)))
        return 120000000;
    return is_among(device, lpss_at_100_mhz, ARRAY_SIZE(lpss_at_100_mhz)) ? 100000000 : 0;
}

bool pci_serial_describe(const struct pci_function *function, struct pci_serial *serial)
{
    u16 device = function->device;
    bool has_serial_class = function->class == CLASS_SERIAL || function->class == CLASS_MULTIPORT;

    if (function->vendor == VENDOR_ID_INTEL && lpss_clock(device)) {
        *serial = (struct pci_serial){0, lpss_clock(device), LPSS_STRIDE, .is_lpss = true};
        return true;
    }
    for (size_t i = 0; i < ARRAY_SIZE(cards); i++) {
        if (function->vendor == cards[i].vendor && device >= cards[i].first_device &&
            device <= cards[i].last_device) {
            *serial = cards[i].serial;
            return has_serial_class || function->class == CLASS_OTHER_PORTS;
        }
    }
    *serial = (struct pci_serial){0};
    return has_serial_class;
}

bool lpss_start(volatile u8 *registers)
{
    u32 clock = mmio_read32(registers + LPSS_CLOCK), full_clock = CLOCK_UNDIVIDED | CLOCK_ON;

    if ((mmio_read32(registers + LPSS_RESETS) & OUT_OF_RESET) == OUT_OF_RESET && clock & CLOCK_ON)
        return (clock & ~CLOCK_UPDATE) == full_clock;
    mmio_write32(registers + LPSS_RESETS, OUT_OF_RESET);
    mmio_write32(registers + LPSS_CLOCK, full_clock);
    mmio_write32(registers + LPSS_CLOCK, full_clock | CLOCK_UPDATE);
    return true;
}
