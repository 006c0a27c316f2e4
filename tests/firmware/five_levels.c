#include "arch/paging.h"
#include "tests/firmware/awkward.h"

/* paging.asm */
void switch_paging(u32 cr3, u32 cr4);

static u64 four_level_root, five_level_root;

static void build_fifth_level(void)
{
    four_level_root = read_cr3();
    five_level_root = new_pages(EfiLoaderData, PAGE_SIZE);
    BS->SetMem((void *)five_level_root, PAGE_SIZE, 0);
    *(u64 *)five_level_root = (four_level_root & PTE_ADDRESS) | PTE_PRESENT | PTE_WRITABLE;
}

void use_five_levels(bool on)
{
    u64 flags = __builtin_ia32_readeflags_u64();

    if (!five_level_root)
        build_fifth_level();
    __asm__ volatile("cli");
    switch_paging((u32)(on ? five_level_root : four_level_root),
                  (u32)(on ? read_cr4() | CR4_FIVE_LEVELS : read_cr4() & ~CR4_FIVE_LEVELS));
    __builtin_ia32_writeeflags_u64(flags);
}
