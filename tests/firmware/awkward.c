/*
 * Starts \NEXT.EFI as awkward firmware would: with 5-level paging on, and with
 * a memory map that changes just before each of the first calls to ExitBootServices.
 */
#include <efi.h>
#include <efilib.h>

#include "arch/instructions.h"
#include "arch/io.h"
#include "arch/paging.h"

#define DEBUG_CONSOLE 0xe9
#define STALE_KEYS    3

void switch_paging(u32 cr3, u32 cr4);
EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system_table);

static EFI_EXIT_BOOT_SERVICES real_exit;
static unsigned calls;
static u64 four_level_root, five_level_root;

static void tell_test(const char *text)
{
    while (*text)
        port_write8(DEBUG_CONSOLE, (u8)*text++);
}

static u64 new_page(void)
{
    EFI_PHYSICAL_ADDRESS page = UINT32_MAX;

    BS->AllocatePages(AllocateMaxAddress, EfiLoaderData, 1, &page);
    return page;
}

static void use_five_levels(bool on)
{
    u64 flags = __builtin_ia32_readeflags_u64();

    __asm__ volatile("cli");
    switch_paging((u32)(on ? five_level_root : four_level_root),
                  (u32)(on ? read_cr4() | CR4_FIVE_LEVELS : read_cr4() & ~CR4_FIVE_LEVELS));
    __builtin_ia32_writeeflags_u64(flags);
}

/* OVMF parks its other CPUs here, and hangs unless they can share this one's kind of paging. */
static EFI_STATUS EFIAPI awkward_exit(EFI_HANDLE image, UINTN key)
{
    if (calls++ < STALE_KEYS)
        new_page();
    use_five_levels(false);
    EFI_STATUS status = real_exit(image, key);
    use_five_levels(true);

    if (status == EFI_INVALID_PARAMETER)
        tell_test("stale key\n");
    else if (read_cr4() & CR4_FIVE_LEVELS)
        tell_test("left with five levels\n");
    return status;
}

static void build_fifth_level(void)
{
    four_level_root = read_cr3();
    five_level_root = new_page();
    BS->SetMem((void *)five_level_root, PAGE_SIZE, 0);
    *(u64 *)five_level_root = (four_level_root & PTE_ADDRESS) | PTE_PRESENT | PTE_WRITABLE;
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system_table)
{
    EFI_LOADED_IMAGE *self;
    EFI_HANDLE next;

    InitializeLib(image, system_table);
    BS->HandleProtocol(image, &LoadedImageProtocol, (void **)&self);

    EFI_STATUS status = BS->LoadImage(
        FALSE, image, FileDevicePath(self->DeviceHandle, L"\\NEXT.EFI"), NULL, 0, &next);
    if (status != EFI_SUCCESS)
        return status;
    build_fifth_level();
    use_five_levels(true);
    real_exit = BS->ExitBootServices;
    BS->ExitBootServices = awkward_exit;
    return BS->StartImage(next, NULL, NULL);
}
