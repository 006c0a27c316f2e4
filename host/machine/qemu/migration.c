#include "host/machine/qemu/migration.h"

#include <endian.h>

#include "lib/wire/cursor.h"

#define GUEST_PAGE_SIZE 4096
#define PREAMBLE_LIMIT  1024 /* before the first section come the machine's type and little else */

/* A section's first byte. Its id follows. */
#define SECTION_PART    0x02
#define SECTION_END     0x03
#define SECTION_FOOTER  0x7e
#define SECTION_ID_SIZE 4

/* An entry of the "ram" section starts with an offset, whose low bits say what follows. */
enum {
    ENTRY_FILLED = 0x02, /* the byte that fills the page */
    ENTRY_BLOCKS = 0x04, /* the name and size of each block of memory; the offset is their sum */
    ENTRY_PAGE = 0x08,
    ENTRY_LAST = 0x10,
    ENTRY_SAME_BLOCK = 0x20, /* otherwise the name of the page's block comes first */
};

struct filter {
    struct reader in;
    bool starts_as_zeros; /* the present block */
};

static struct bytes take(struct reader *in, size_t size)
{
    in->failed |= size > (size_t)(in->end - in->next);
    if (in->failed)
        return (struct bytes){in->next, 0};
    in->next += size;
    return (struct bytes){in->next - size, size};
}

static u64 take_word(struct reader *in)
{
    u64 word = 0;
    struct bytes bytes = take(in, sizeof(word));

    memcpy(&word, bytes.data, bytes.size);
    return be64toh(word);
}

static struct bytes take_name(struct reader *in)
{
    return take(in, get_byte(in));
}

/* The others are ROMs, which QEMU fills as it starts. */
static bool starts_as_zeros(struct bytes block)
{
    static const char *const words[] = {"pc.ram", "node", "window"};

    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (memmem(block.data, block.size, words[i], strlen(words[i])))
            return true;
    }
    return false;
}

static void skip_blocks(struct reader *in, u64 total_size)
{
    while (total_size && !in->failed) {
        take_name(in);
        total_size -= take_word(in);
    }
}

/* Memory comes in parts, and the devices' sections follow the last. */
static void enter_next_part(struct reader *in, struct bytes id)
{
    bool has_footer = get_byte(in) == SECTION_FOOTER && bytes_equal(take(in, id.size), id);
    u8 kind = get_byte(in);

    if (!has_footer || (kind != SECTION_PART && kind != SECTION_END) ||
        !bytes_equal(take(in, id.size), id))
        in->failed = true;
}

/* Reads an entry, and tells whether the stream can do without it. */
static bool is_needless(struct filter *filter, struct bytes section_id)
{
    struct reader *in = &filter->in;
    u64 word = take_word(in), flags = word % GUEST_PAGE_SIZE;
    u64 kind = flags & ~(u64)ENTRY_SAME_BLOCK;

    if (flags == ENTRY_FILLED || flags == ENTRY_PAGE)
        filter->starts_as_zeros = starts_as_zeros(take_name(in));
    if (kind == ENTRY_FILLED)
        return get_byte(in) == 0 && flags & ENTRY_SAME_BLOCK && filter->starts_as_zeros;
    if (kind == ENTRY_PAGE)
        take(in, GUEST_PAGE_SIZE);
    else if (flags == ENTRY_BLOCKS)
        skip_blocks(in, word - flags);
    else if (flags == ENTRY_LAST)
        enter_next_part(in, section_id);
    else
        in->failed = true;
    return false;
}

size_t migration_drop_zero_pages(u8 *stream, size_t size)
{
    /* The name with its length, then instance 0 and version 4. */
    static const u8 title[] = {3, 'r', 'a', 'm', 0, 0, 0, 0, 0, 0, 0, 4};
    u8 *found = memmem(stream, MIN(size, PREAMBLE_LIMIT), title, sizeof(title));

    if (!found || found - stream < SECTION_ID_SIZE)
        return size;

    const struct bytes section_id = {found - SECTION_ID_SIZE, SECTION_ID_SIZE};
    u8 *kept_end = found + sizeof(title);
    struct filter filter = {.in = {kept_end, stream + size, false}};

    while (!filter.in.failed) {
        const u8 *entry = filter.in.next;

        if (is_needless(&filter, section_id) && !filter.in.failed)
            continue;

        size_t kept = (size_t)((filter.in.failed ? filter.in.end : filter.in.next) - entry);

        memmove(kept_end, entry, kept);
        kept_end += kept;
    }
    return (size_t)(kept_end - stream);
}
