/* Page tables. Each address space has its own lower half, and the kernel is in every upper half. */
#pragma once

#include "lib/boot_info.h"

#define PAGE_SIZE      ((u64)4096)
#define HUGE_PAGE_SIZE (2 * MIB)
#define TABLE_ENTRIES  512

/* One page short of the half, so that no instruction ends at a non-canonical address. */
#define USER_END 0x00007ffffffff000

#define PTE_PRESENT       BIT(0)
#define PTE_WRITABLE      BIT(1)
#define PTE_USER          BIT(2)
#define PTE_WRITE_COMBINE BIT(3) /* by the PAT that processor.c loads */
#define PTE_UNCACHED      (BIT(3) | BIT(4))
#define PTE_ACCESSED      BIT(5)
#define PTE_DIRTY         BIT(6)
#define PTE_HUGE          BIT(7)
#define PTE_GLOBAL        BIT(8)
#define PTE_NO_EXECUTE    BIT(63)
#define PTE_ADDRESS       ((u64)0x000ffffffffff000)

enum page_level {
    LEVEL_4K,
    LEVEL_2M,
    LEVEL_1G,
    LEVEL_ROOT,
};

/* A root is a table of the fourth level. This one has nothing in its lower half. */
extern u64 *kernel_root;

/* With five levels, the page after a root holds one more table, which points to it from both ends.
 */
size_t paging_root_size(void);

/* Fills that table in, if there is one. Returns the value for CR3. */
u64 paging_complete_root(u64 *root);

static inline void *direct_map(u64 physical)
{
    return (void *)(DIRECT_MAP_BASE + physical);
}

/* Of an address in the direct map, as all allocated memory is. */
static inline u64 physical_address(const void *pointer)
{
    return (u64)pointer - DIRECT_MAP_BASE;
}

static inline u64 level_span(enum page_level level)
{
    return PAGE_SIZE << (9 * level);
}

static inline size_t level_index(u64 address, enum page_level level)
{
    return address / level_span(level) % TABLE_ENTRIES;
}

/* The entry at which a walk for `address` ends: a page of some size, or nothing. */
u64 *paging_find(u64 *root, u64 address, enum page_level *level);

/*
 * The entry for `address` at `level`. `new_table` supplies zeroed pages for missing tables. NULL if
 * it returns 0, or if a larger page is in the way.
 */
u64 *paging_make(u64 *root, u64 address, enum page_level level, u64 (*new_table)(void));

/* PTE_NO_EXECUTE where the CPU has it, else 0. */
u64 paging_no_execute(void);

/*
 * Where the kernel can reach the program's page at `address`, or NULL if it is absent or lacks one
 * of the `rights`. It takes no lock: whoever frees a page or a table first waits for every CPU that
 * may use it to answer an interrupt.
 */
static ALWAYS_INLINE u8 *paging_user_page_with(const u64 *root, u64 address, u64 rights)
{
    const u64 *table = root;
    u64 entry = 0;

    if (address >= USER_END)
        return NULL;
#pragma GCC unroll 4
    for (int level = LEVEL_ROOT; level >= LEVEL_4K; level--) {
        entry = __atomic_load_n(&table[level_index(address, level)], __ATOMIC_RELAXED);
        if (!(entry & PTE_PRESENT))
            return NULL;
        table = direct_map(entry & PTE_ADDRESS);
        if (level == LEVEL_2M && entry & PTE_HUGE) {
            table += align_down(address % HUGE_PAGE_SIZE, PAGE_SIZE) / sizeof(*table);
            break;
        }
    }
    return (entry & rights) == rights ? (u8 *)table : NULL;
}

static inline const u8 *paging_user_page(const u64 *root, u64 address)
{
    return paging_user_page_with(root, address, 0);
}
