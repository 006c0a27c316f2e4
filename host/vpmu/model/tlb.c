#include "host/vpmu/model/tlb.h"

#define ENTRY_PRESENT BIT(0)
#define ENTRY_WRITTEN (BIT(1) | BIT(6)) /* writable and dirty */
#define ENTRY_LARGE   BIT(7)
#define ENTRY_FRAME   BITS(51, 12)
#define TAG_SHIFT     BITS(63, 56)

enum {
    BITS_A_LEVEL = 9
};

void tlbs_create(struct tlbs *tlbs)
{
    cache_init(&tlbs->instructions, 64, 4);
    cache_init(&tlbs->data, 64, 4);
    cache_init(&tlbs->second_level, 1024, 8);
    tlbs->generation = 1;
}

void tlbs_flush(struct tlbs *tlbs)
{
    cache_clear(&tlbs->instructions);
    cache_clear(&tlbs->data);
    cache_clear(&tlbs->second_level);
    tlbs->generation++;
    tlbs->is_empty = true;
}

/* Outside long mode, and for a page that has just been unmapped, an address stands for itself. */
static struct known_page walk(const struct guest_state *guest, u64 linear)
{
    struct known_page page = {linear >> PAGE_SHIFT, linear & ENTRY_FRAME, .shift = PAGE_SHIFT};
    unsigned levels = guest->cr4 & CR4_FIVE_LEVEL ? 5 : 4;
    u64 entry = guest->cr3;

    if (!(guest->mode & MODE_LONG))
        return page;
    for (unsigned shift = PAGE_SHIFT + (levels - 1) * BITS_A_LEVEL;; shift -= BITS_A_LEVEL) {
        u64 index = linear >> shift & low_bits(BITS_A_LEVEL);

        entry = read_physical((entry & ENTRY_FRAME) + index * sizeof(entry), sizeof(entry));
        if (!(entry & ENTRY_PRESENT))
            return page;
        if (shift == PAGE_SHIFT || entry & ENTRY_LARGE) {
            page.frame = ((entry & ~low_bits(shift)) | (linear & low_bits(shift))) & ENTRY_FRAME;
            page.shift = (u8)shift;
            page.is_written = (entry & ENTRY_WRITTEN) == ENTRY_WRITTEN;
            return page;
        }
    }
}

OUT_OF_LINE static void learn(struct tlbs *tlbs, struct known_page *known,
                              const struct guest_state *guest, u64 linear)
{
    *known = walk(guest, linear);
    known->tag = linear >> known->shift | as_field(known->shift, TAG_SHIFT);
    known->generation = tlbs->generation;
    tlbs->is_empty = false;
}

static const struct known_page *page_of(struct tlbs *tlbs, const struct guest_state *guest,
                                        u64 linear)
{
    struct known_page *known = &tlbs->known[(linear >> PAGE_SHIFT) % KNOWN_PAGES];

    if (!usually(known->page == linear >> PAGE_SHIFT && known->generation == tlbs->generation))
        learn(tlbs, known, guest, linear);
    return known;
}

static struct translation hit_in(const struct known_page *page, u64 linear)
{
    return (struct translation){page->frame | linear % PAGE_SIZE, page->shift, TLB_L1_HIT};
}

struct translation tlbs_recall(struct tlbs *tlbs, const struct guest_state *guest, u64 linear)
{
    return hit_in(page_of(tlbs, guest, linear), linear);
}

struct translation tlbs_translate(struct tlbs *tlbs, struct cache *first_level,
                                  const struct guest_state *guest, u64 linear)
{
    const struct known_page *page = page_of(tlbs, guest, linear);
    struct translation translation = hit_in(page, linear);

    if (!cache_touch(first_level, page->tag))
        translation.result = cache_touch(&tlbs->second_level, page->tag) ? TLB_L2_HIT : TLB_WALK;
    return translation;
}

bool find_written_page(const struct guest_state *guest, u64 linear, u64 *physical)
{
    struct known_page page = walk(guest, linear);

    *physical = page.frame | linear % PAGE_SIZE;
    return page.is_written;
}

unsigned tlb_latency(enum tlb_result result)
{
    static const u8 cycles[] = {[TLB_L1_HIT] = 0, [TLB_L2_HIT] = 7, [TLB_WALK] = 30};

    return cycles[result];
}
