/*
 * Lets QEMU skip its firmware. The command boots this once and saves the machine while it waits
 * here. Each later run restores that machine with an image among QEMU's fw_cfg files. That has
 * its sections in place already and relocates itself, so the stub only has to fetch and call it.
 * The firmware's LoadImage() would copy it again, with code that QEMU has yet to translate.
 */
#include <efi.h>

#include "lib/stub.h"
#include "lib/types.h"

#define FW_CFG_SELECTOR_PORT 0x510
#define FW_CFG_DATA_PORT     0x511
#define FW_CFG_DMA_HIGH_PORT 0x514
#define FW_CFG_DMA_LOW_PORT  0x518 /* writing it starts the transfer */
#define FW_CFG_DIRECTORY     0x19
#define FW_CFG_NAME_SIZE     56

#define DOS_PE_OFFSET  0x3c
#define PE_ENTRY_POINT 40

#define DMA_READ      0x02
#define DMA_SELECT    0x08
#define DMA_KEY_SHIFT 16

struct fw_cfg_file {
    u32 size;
    u16 key;
};

/* Big-endian, as is every number that fw_cfg gives. */
struct dma_request {
    u32 control; /* cleared on success */
    u32 size;
    u64 address;
};

EFI_STATUS EFIAPI efi_main(EFI_HANDLE self, EFI_SYSTEM_TABLE *system);

static void say(const char *text)
{
    for (; *text; text++)
        __asm__ volatile("outb %0, %1" : : "a"(*text), "Nd"((u16)STUB_MESSAGE_PORT));
}

static u32 read_number(unsigned size)
{
    u32 number = 0;

    while (size--) {
        u8 byte;

        __asm__ volatile("inb %1, %0" : "=a"(byte) : "Nd"((u16)FW_CFG_DATA_PORT));
        number = number << 8 | byte;
    }
    return number;
}

static bool read_name_matches(const char wanted[FW_CFG_NAME_SIZE])
{
    bool matches = true;

    for (unsigned i = 0; i < FW_CFG_NAME_SIZE; i++)
        matches &= read_number(1) == (u8)wanted[i];
    return matches;
}

static bool find_image(struct fw_cfg_file *file)
{
    static const char name[FW_CFG_NAME_SIZE] = STUB_IMAGE_NAME;

    __asm__ volatile("outw %0, %1" : : "a"((u16)FW_CFG_DIRECTORY), "Nd"((u16)FW_CFG_SELECTOR_PORT));
    for (u32 left = read_number(sizeof(u32)); left; left--) {
        file->size = read_number(sizeof(file->size));
        file->key = (u16)read_number(sizeof(file->key));
        read_number(sizeof(u16)); /* reserved */
        if (read_name_matches(name))
            return true;
    }
    return false;
}

static struct fw_cfg_file wait_for_image(void)
{
    struct fw_cfg_file file = {0};

    say(STUB_READY);
    /* The machine can be saved halfway through an entry, so only a second reading is sound. */
    for (unsigned sightings = 0; sightings < 2;)
        sightings += find_image(&file);
    return file;
}

static void write_big_endian(u16 port, u32 value)
{
    __asm__ volatile("outl %0, %1" : : "a"(__builtin_bswap32(value)), "Nd"(port) : "memory");
}

/* QEMU finishes the transfer within the port write. */
static bool read_file(struct fw_cfg_file file, u64 address)
{
    volatile struct dma_request request = {
        .control = __builtin_bswap32((u32)file.key << DMA_KEY_SHIFT | DMA_SELECT | DMA_READ),
        .size = __builtin_bswap32(file.size),
        .address = __builtin_bswap64(address),
    };

    write_big_endian(FW_CFG_DMA_HIGH_PORT, (u32)((u64)&request >> 32));
    write_big_endian(FW_CFG_DMA_LOW_PORT, (u32)(u64)&request);
    return !request.control;
}

/* The image finds its sections by the stub's handle. Returns only to say what went wrong. */
static const char *start_image(EFI_HANDLE self, EFI_SYSTEM_TABLE *system, EFI_LOADED_IMAGE *loaded,
                               struct fw_cfg_file file)
{
    EFI_PHYSICAL_ADDRESS base;

    if (system->BootServices->AllocatePages(AllocateAnyPages, EfiLoaderCode,
                                            EFI_SIZE_TO_PAGES(file.size), &base))
        return "the job does not fit in the machine; raise --memory\n";
    if (!read_file(file, base))
        return "fw_cfg did not deliver the image; try --cold-boot\n";
    loaded->ImageBase = (void *)base;
    loaded->ImageSize = file.size;

    u64 header = base + *(const u32 *)(base + DOS_PE_OFFSET);
    EFI_IMAGE_ENTRY_POINT enter =
        (EFI_IMAGE_ENTRY_POINT)(base + *(const u32 *)(header + PE_ENTRY_POINT));

    enter(self, system);
    return "the loader gave up before it started the kernel; raise --memory\n";
}

EFI_STATUS EFIAPI efi_main(EFI_HANDLE self, EFI_SYSTEM_TABLE *system)
{
    EFI_GUID protocol = EFI_LOADED_IMAGE_PROTOCOL_GUID;
    void *loaded;

    system->BootServices->SetWatchdogTimer(0, 0, 0, NULL);
    if (!system->BootServices->HandleProtocol(self, &protocol, &loaded))
        say(start_image(self, system, loaded, wait_for_image()));
    system->RuntimeServices->ResetSystem(EfiResetShutdown, EFI_LOAD_ERROR, 0, NULL);
    return EFI_LOAD_ERROR;
}
