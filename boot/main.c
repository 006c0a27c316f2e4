/* The UEFI application: places the kernel, gathers a boot_info, takes the machine and jumps. */

#include "arch/instructions.h"
#include "arch/paging.h"
#include "boot/firmware.h"
#include "boot/memory_map.h"
#include "boot/stick.h"
#include "lib/boot_log.h"
#include "lib/string.h"

#define BELOW_4_GIB     (4 * GIB - 1)
#define BELOW_VIDEO_RAM 0x9ffff
#define TABLE_ACCESS    (PTE_PRESENT | PTE_WRITABLE)

extern const u8 kernel_image[] __attribute__((visibility("hidden")));
extern const u8 kernel_image_end[] __attribute__((visibility("hidden")));

/* gnu-efi's start-up code calls this by the System V convention. */
EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system_table);

static const struct kernel_header *const header = (const void *)kernel_image;

/* The firmware's tables map memory in place. A starting CPU needs its root below 4 GiB. */
static bool map_page(u64 *table, u64 address, u64 physical, enum page_level level)
{
    for (enum page_level at = LEVEL_ROOT; at > level; at--) {
        u64 *entry = &table[level_index(address, at)];

        if (!*entry)
            *entry = (u64)firmware_allocate(PAGE_SIZE, BELOW_4_GIB) | TABLE_ACCESS;
        table = (u64 *)(*entry & PTE_ADDRESS);
        if (!table)
            return false;
    }
    table[level_index(address, level)] = physical | TABLE_ACCESS | (level ? PTE_HUGE : 0);
    return true;
}

static bool build_page_tables(struct boot_info *boot)
{
    u64 *root = firmware_allocate(2 * PAGE_SIZE, BELOW_4_GIB);

    if (!root)
        return false;
    for (u64 address = 0; address < boot->mapped_size; address += HUGE_PAGE_SIZE) {
        if (!map_page(root, address, address, LEVEL_2M))
            return false;
    }
    memcpy(&root[level_index(DIRECT_MAP_BASE, LEVEL_ROOT)], root, PAGE_SIZE / 2);
    for (u64 offset = 0; offset < header->end - KERNEL_BASE; offset += PAGE_SIZE) {
        if (!map_page(root, KERNEL_BASE + offset, boot->kernel + offset, LEVEL_4K))
            return false;
    }

    u64 *fifth_level = root + TABLE_ENTRIES;
    fifth_level[0] = fifth_level[TABLE_ENTRIES - 1] = (u64)root | TABLE_ACCESS;
    boot->page_root = (u64)(read_cr4() & CR4_FIVE_LEVELS ? fifth_level : root);
    return true;
}

static bool place_kernel(struct boot_info *boot)
{
    void *place = firmware_allocate(header->end - KERNEL_BASE, ANYWHERE);

    if (place)
        memcpy(place, kernel_image, (u64)kernel_image_end - (u64)kernel_image);
    boot->kernel = (u64)place;
    return place != NULL;
}

static bool prepare(EFI_HANDLE image, struct boot_info *boot, struct memory_map *map)
{
    struct bytes job = firmware_baked_job(image);

    firmware_describe_machine(boot);
    boot->job = (u64)job.data;
    boot->job_size = job.size;
    boot->trampoline = (u64)firmware_allocate(PAGE_SIZE, BELOW_VIDEO_RAM);
    if (!place_kernel(boot) || !memory_map_open(firmware->BootServices, map))
        return false;
    boot->mapped_size = align_up(MAX(memory_map_top(map), 4 * GIB), GIB);
    return build_page_tables(boot);
}

static _Noreturn void enter_kernel(const struct boot_info *boot)
{
    void (*entry)(const struct boot_info *) = (void (*)(const struct boot_info *))header->entry;

    __asm__ volatile("cli");
    write_cr3(boot->page_root);
    entry(direct_map((u64)boot));
    halt_forever();
}

/* Otherwise the firmware would clear the screen and boot something else. */
static void wait_for_key(void)
{
    UINTN which;

    if (!firmware->ConIn)
        return;
    firmware_print(L"Press a key to go back to the firmware.\r\n");
    firmware->ConIn->Reset(firmware->ConIn, FALSE);
    firmware->BootServices->WaitForEvent(1, &firmware->ConIn->WaitForKey, &which);
}

/* The drivers that have read the stick are to write it too. */
static bool keep_firmware(EFI_HANDLE image, struct boot_info *boot, struct memory_map *map)
{
    const CHAR16 *trouble = stick_open(image, memory_map_free_size(map), &boot->stick);

    if (!trouble && !memory_map_share_with_firmware(firmware->BootServices, map, boot))
        trouble = L"The firmware has too little memory for the kernel.";
    if (!trouble)
        return true;
    firmware_print(L"" BOOT_LOG_HALTED);
    firmware_print(trouble);
    firmware_print(L"\r\n");
    wait_for_key();
    return false;
}

static bool leave_firmware(EFI_HANDLE image, struct boot_info *boot, struct memory_map *map)
{
    if (!memory_map_leave_firmware(firmware->BootServices, image, map)) {
        /* The console need not work after an attempt to leave, but there is nothing to lose. */
        firmware_print(L"" BOOT_LOG_HALTED "The firmware refuses ExitBootServices.\r\n");
        return false;
    }
    memory_map_convert(map, boot);
    return true;
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system_table)
{
    struct memory_map map;

    firmware = system_table;
    firmware->BootServices->SetWatchdogTimer(0, 0, 0, NULL);
    firmware_print(L"" BOOT_LOG_LOADED "\r\n");

    struct boot_info *boot = firmware_allocate(sizeof(*boot), ANYWHERE);
    if (!boot || !prepare(image, boot, &map)) {
        firmware_print(L"" BOOT_LOG_HALTED
                       "The firmware has too little memory for the kernel.\r\n");
        return EFI_OUT_OF_RESOURCES;
    }

    bool has_stick = stick_is_wanted((struct bytes){(const u8 *)boot->job, boot->job_size});
    if (!(has_stick ? keep_firmware : leave_firmware)(image, boot, &map))
        return EFI_LOAD_ERROR;
    boot->firmware_map = (u64)map.descriptors;
    boot->firmware_map_size = map.size;
    boot->firmware_map_item_size = map.descriptor_size;
    enter_kernel(boot);
}
