/* Address translation: the guest's real page tables behind modelled TLBs. */
#pragma once

#include "host/vpmu/model/cache.h"
#include "host/vpmu/qemu/guest.h"

enum tlb_result {
    TLB_L1_HIT,
    TLB_L2_HIT,
    TLB_WALK,
    TLB_RESULT_END,
};

enum {
    PAGE_SHIFT_2M = 21,
    PAGE_SHIFT_1G = 30,
    KNOWN_PAGES = 4096,
};

struct translation {
    u64 physical;
    u8 page_shift;
    u8 result; /* enum tlb_result */
};

struct tlbs {
    struct cache instructions, data, second_level;

    /* Not part of the model: it saves walking the tables to learn a page's size and frame. */
    struct known_page {
        u64 page, frame;
        u64 tag; /* in a TLB */
        u32 generation;
        u8 shift;
        bool is_written;
    } known[KNOWN_PAGES];
    u32 generation;
    bool is_empty;
};

void tlbs_create(struct tlbs *tlbs);
void tlbs_flush(struct tlbs *tlbs);

/* `first_level` is tlbs->instructions or tlbs->data. */
struct translation tlbs_translate(struct tlbs *tlbs, struct cache *first_level,
                                  const struct guest_state *guest, u64 linear);

/* For an address that is known to have hit in a first level. It touches no TLB. */
struct translation tlbs_recall(struct tlbs *tlbs, const struct guest_state *guest, u64 linear);

/* Past the TLBs. False unless the page is present, writable and dirty. */
bool find_written_page(const struct guest_state *guest, u64 linear, u64 *physical);

unsigned tlb_latency(enum tlb_result result);
