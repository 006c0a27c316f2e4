#include "boot/firmware.h"

#include "lib/string.h"

/* Byte offsets in a PE file. */
enum {
    DOS_PE_OFFSET = 0x3c,
    PE_SECTION_COUNT = 6,
    PE_OPTIONAL_SIZE = 20,
    PE_HEADER_SIZE = 24
};

#define CONSOLE_OUT_DEVICE_GUID                                                                    \
    {                                                                                              \
        0xd3b36f2c, 0xd551, 0x11d4,                                                                \
        {                                                                                          \
            0x9a, 0x46, 0x00, 0x90, 0x27, 0x3f, 0xc1, 0x4d                                         \
        }                                                                                          \
    }

struct pe_section {
    char name[8];
    u32 size, address;
    u32 about_the_file[6];
};

EFI_SYSTEM_TABLE *firmware;

void *firmware_allocate(u64 size, u64 limit)
{
    EFI_PHYSICAL_ADDRESS address = limit;
    EFI_ALLOCATE_TYPE how = limit == ANYWHERE ? AllocateAnyPages : AllocateMaxAddress;

    if (firmware->BootServices->AllocatePages(how, EfiLoaderData, EFI_SIZE_TO_PAGES(size),
                                              &address) != EFI_SUCCESS ||
        !address)
        return NULL;
    return memset((void *)address, 0, size);
}

void firmware_print(const CHAR16 *text)
{
    if (firmware->ConOut)
        firmware->ConOut->OutputString(firmware->ConOut, (CHAR16 *)text);
}

static u64 find_table(EFI_GUID guid)
{
    for (size_t i = 0; i < firmware->NumberOfTableEntries; i++) {
        if (memcmp(&firmware->ConfigurationTable[i].VendorGuid, &guid, sizeof(guid)) == 0)
            return (u64)firmware->ConfigurationTable[i].VendorTable;
    }
    return 0;
}

void *firmware_protocol(EFI_HANDLE handle, EFI_GUID guid)
{
    void *protocol;

    if (firmware->BootServices->HandleProtocol(handle, &guid, &protocol) != EFI_SUCCESS)
        return NULL;
    return protocol;
}

/* All zeros if the output has no frame buffer. */
static EFI_PIXEL_BITMASK pixel_layout(const EFI_GRAPHICS_OUTPUT_MODE_INFORMATION *mode)
{
    switch (mode->PixelFormat) {
    case PixelRedGreenBlueReserved8BitPerColor:
        return (EFI_PIXEL_BITMASK){0x0000ff, 0x00ff00, 0xff0000, 0xff000000};
    case PixelBlueGreenRedReserved8BitPerColor:
        return (EFI_PIXEL_BITMASK){0xff0000, 0x00ff00, 0x0000ff, 0xff000000};
    case PixelBitMask:
        return mode->PixelInformation;
    default:
        return (EFI_PIXEL_BITMASK){0};
    }
}

static struct boot_screen screen_of(EFI_HANDLE handle)
{
    const EFI_GRAPHICS_OUTPUT_PROTOCOL *output =
        firmware_protocol(handle, (EFI_GUID)EFI_GRAPHICS_OUTPUT_PROTOCOL_GUID);

    if (!output || !output->Mode || !output->Mode->Info)
        return (struct boot_screen){0};

    const EFI_GRAPHICS_OUTPUT_MODE_INFORMATION *mode = output->Mode->Info;
    EFI_PIXEL_BITMASK layout = pixel_layout(mode);
    u32 bits = layout.RedMask | layout.GreenMask | layout.BlueMask | layout.ReservedMask;

    if (!bits)
        return (struct boot_screen){0};
    return (struct boot_screen){
        .address = output->Mode->FrameBufferBase,
        .width = mode->HorizontalResolution,
        .height = mode->VerticalResolution,
        .pixels_per_line = mode->PixelsPerScanLine,
        .pixel_size = (u32)(sizeof(bits) - (u32)__builtin_clz(bits) / 8),
        .red = layout.RedMask,
        .green = layout.GreenMask,
        .blue = layout.BlueMask,
    };
}

static bool shows_console(EFI_HANDLE handle)
{
    EFI_GUID guid = CONSOLE_OUT_DEVICE_GUID;
    void *nothing; /* the protocol is only a mark */

    return firmware->BootServices->HandleProtocol(handle, &guid, &nothing) == EFI_SUCCESS;
}

/* With two displays, the first output is often one that copies to both and has no memory. */
static struct boot_screen find_screen(void)
{
    EFI_GUID guid = EFI_GRAPHICS_OUTPUT_PROTOCOL_GUID;
    struct boot_screen best = {0};
    EFI_HANDLE *handles;
    UINTN count;

    if (firmware->BootServices->LocateHandleBuffer(ByProtocol, &guid, NULL, &count, &handles) !=
        EFI_SUCCESS)
        return best;
    for (size_t i = 0; i < count; i++) {
        struct boot_screen screen = screen_of(handles[i]);

        if (screen.address && shows_console(handles[i]))
            return screen;
        if (!best.address)
            best = screen;
    }
    return best;
}

/* Runtime services outlive the firmware's others, and work in place until they are told to move. */
static void power_off(void)
{
    firmware->RuntimeServices->ResetSystem(EfiResetShutdown, EFI_SUCCESS, 0, NULL);
}

static u64 days_since_1970(u64 year, u64 month, u64 day)
{
    /* In a year that starts in March, the leap day comes last. */
    u64 years = year - (month < 3), months = (month + 9) % 12;
    u64 days = years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day;
    u64 same_for_1970 = 719469;

    return days - same_for_1970;
}

static u64 read_wall_time(void)
{
    EFI_TIME now;

    if (firmware->RuntimeServices->GetTime(&now, NULL) != EFI_SUCCESS || now.Year < 1970)
        return 0;

    u64 hours = days_since_1970(now.Year, now.Month, now.Day) * 24 + now.Hour;
    return ((hours * 60 + now.Minute) * 60 + now.Second) * NS_PER_SECOND;
}

void firmware_describe_machine(struct boot_info *boot)
{
    boot->acpi_root = find_table((EFI_GUID)ACPI_20_TABLE_GUID);
    if (!boot->acpi_root)
        boot->acpi_root = find_table((EFI_GUID)ACPI_TABLE_GUID);
    boot->screen = find_screen();
    boot->power_off = (u64)power_off;
    boot->wall_time = read_wall_time();
}

struct bytes firmware_baked_job(EFI_HANDLE image)
{
    const EFI_LOADED_IMAGE *loaded =
        firmware_protocol(image, (EFI_GUID)EFI_LOADED_IMAGE_PROTOCOL_GUID);

    if (!loaded)
        return (struct bytes){0};

    const u8 *base = loaded->ImageBase, *pe = base + *(const u32 *)(base + DOS_PE_OFFSET);
    const struct pe_section *sections =
        (const void *)(pe + PE_HEADER_SIZE + *(const u16 *)(pe + PE_OPTIONAL_SIZE));

    for (size_t i = 0; i < *(const u16 *)(pe + PE_SECTION_COUNT); i++) {
        if (memcmp(sections[i].name, ".job", sizeof(".job")) == 0)
            return (struct bytes){base + sections[i].address, sections[i].size};
    }
    return (struct bytes){0};
}
