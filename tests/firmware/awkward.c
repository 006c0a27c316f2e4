/*
 * Starts \NEXT.EFI as some boards' firmware would. The words in the file \HABITS choose how, and
 * the tables in \ACPI, one after another, replace the firmware's.
 */
#include "tests/firmware/awkward.h"

#include "arch/io.h"
#include "arch/msr.h"

#define DEBUG_CONSOLE 0xe9
#define STALE_KEYS    3
#define LOW_MEMORY    0xa0000
#define TSC_LEAD      500 /* far less than a CPU takes to start */

#define MSR_TSC       0x10
#define MSR_APIC_BASE 0x1b
#define APIC_X2APIC   BIT(10)
#define LVT_THERMAL   ((void *)0xfee00330)
#define IOAPIC_SELECT ((void *)0xfec00000)
#define IOAPIC_DATA   ((void *)0xfec00010)
#define LINE_23_ENTRY (0x10 + 2 * 23)
#define DELIVER_SMI   0x200

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system_table);

static EFI_HANDLE device;
static EFI_EXIT_BOOT_SERVICES real_exit;
static struct bytes habits;

static struct bytes read_file(CHAR16 *name)
{
    EFI_FILE_HANDLE root = LibOpenRoot(device), file;

    if (root->Open(root, &file, name, EFI_FILE_MODE_READ, 0) != EFI_SUCCESS)
        return (struct bytes){0};

    UINTN size = LibFileInfo(file)->FileSize;
    u8 *data = AllocatePool(size);
    file->Read(file, &size, data);
    return (struct bytes){data, size};
}

static bool has_habit(const char *name)
{
    size_t length = strlena((const CHAR8 *)name);

    for (size_t at = 0; at + length <= habits.size; at++) {
        if (CompareMem(habits.data + at, name, length) == 0)
            return true;
    }
    return false;
}

static void tell_test(const char *text)
{
    while (*text)
        port_write8(DEBUG_CONSOLE, (u8)*text++);
}

u64 new_pages(EFI_MEMORY_TYPE type, u64 size)
{
    EFI_PHYSICAL_ADDRESS address = UINT32_MAX;

    BS->AllocatePages(AllocateMaxAddress, type, EFI_SIZE_TO_PAGES(size), &address);
    return address;
}

static void take_low_memory(EFI_MEMORY_TYPE type)
{
    for (u64 page = 0; page < LOW_MEMORY; page += EFI_PAGE_SIZE) {
        BS->FreePages(page, 1); /* OVMF borrows a few itself */
        BS->AllocatePages(AllocateAddress, type, 1, &(EFI_PHYSICAL_ADDRESS){page});
    }
}

static void leave_hardware(void)
{
    if (has_habit("smm-interrupts")) {
        mmio_write32(LVT_THERMAL, DELIVER_SMI);
        mmio_write32(IOAPIC_SELECT, LINE_23_ENTRY);
        mmio_write32(IOAPIC_DATA, DELIVER_SMI);
    }
    if (has_habit("x2apic"))
        msr_set_bits(MSR_APIC_BASE, APIC_X2APIC);
    if (has_habit("tsc-ahead"))
        msr_write(MSR_TSC, msr_read(MSR_TSC) + TSC_LEAD);
}

static EFI_STATUS EFIAPI awkward_exit(EFI_HANDLE image, UINTN key)
{
    static unsigned calls;
    bool five_levels = has_habit("five-levels");

    if (has_habit("stale-keys") && calls++ < STALE_KEYS)
        new_pages(EfiLoaderData, EFI_PAGE_SIZE);

    /* OVMF parks its other CPUs here, and hangs unless they can share this one's kind of paging. */
    if (five_levels)
        use_five_levels(false);
    EFI_STATUS status = real_exit(image, key);
    if (five_levels)
        use_five_levels(true);

    if (status == EFI_INVALID_PARAMETER) {
        tell_test("stale key\n");
        return status;
    }
    if (read_cr4() & CR4_FIVE_LEVELS)
        tell_test("left with five levels\n");
    leave_hardware();
    return status;
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system_table)
{
    EFI_LOADED_IMAGE *self;
    EFI_HANDLE next;

    InitializeLib(image, system_table);
    BS->HandleProtocol(image, &LoadedImageProtocol, (void **)&self);
    device = self->DeviceHandle;
    habits = read_file(L"\\HABITS");

    struct bytes tables = read_file(L"\\ACPI");
    if (tables.size)
        install_acpi_tables(tables);

    EFI_STATUS status =
        BS->LoadImage(FALSE, image, FileDevicePath(device, L"\\NEXT.EFI"), NULL, 0, &next);
    if (status != EFI_SUCCESS)
        return status;
    if (has_habit("borrows-low-memory"))
        take_low_memory(EfiBootServicesData);
    if (has_habit("keeps-low-memory"))
        take_low_memory(EfiReservedMemoryType);
    if (has_habit("five-levels"))
        use_five_levels(true);
    real_exit = BS->ExitBootServices;
    BS->ExitBootServices = awkward_exit;
    return BS->StartImage(next, NULL, NULL);
}
