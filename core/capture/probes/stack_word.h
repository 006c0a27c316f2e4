/* Quick access to the running thread's stack, under the kernel lock. */
#pragma once

#include "arch/paging.h"
#include "core/capture/capture.h"
#include "core/space/user_pages.h"

/*
 * Where the kernel can read and write that word. NULL if the thread cannot, or it lies in two
 * pages. Hit after hit finds the same page, so each CPU remembers one for as long as its TLB could.
 */
static inline u8 *stack_word(u64 address)
{
    struct known_page *known = &this_cpu()->capture->stack_page;
    struct space *space = this_space();
    u64 offset = address - known->address;

    if (likely(offset <= PAGE_SIZE - sizeof(u64) && known->generation == space->generation))
        return known->data + offset;
    offset = address % PAGE_SIZE;

    u8 *word =
        offset <= PAGE_SIZE - sizeof(u64) ? user_pages_reach(space, address, MAPPING_WRITE) : NULL;
    if (word)
        *known = (struct known_page){address - offset, space->generation, word - offset};
    return word;
}
