#include "host/cli/self_test/inventory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "host/util/text.h"
#include "lib/wire/inventory.h"

#define BYTES_A_ROW    16
#define SIGNATURE_SIZE 4

#define LEAF_SERIAL_NUMBER 3
#define LEAF_AMD_TOPOLOGY  0x8000001e
#define LEAF_TOPOLOGY      0xb
#define LEAF_SIGNATURE     1
#define LOW_BYTE           0xffU
#define HIGH_BYTE          0xff000000U

struct part {
    enum inventory_part kind;
    u64 item_size;
    struct buffer content;
};

typedef ARRAY(struct part) parts;

struct like_cpus {
    struct cpuid_table first, without_ids;
    size_t count;
};

typedef ARRAY(struct like_cpus) core_kinds;

struct memory_descriptor {
    u32 type;
    u64 start, virtual_start, pages, attributes;
};

static const char *const memory_types[] = {
    "reserved",           "loader code",        "loader data",  "boot services code",
    "boot services data", "runtime code",       "runtime data", "free",
    "unusable",           "ACPI, reclaimable",  "ACPI NVS",     "device",
    "device ports",       "processor firmware", "persistent",   "unaccepted",
};

static void take_piece(void *context, const struct frame *frame)
{
    parts *all = context;
    struct inventory_message piece;

    if (frame->from_host || !message_decode(&inventory_layout, frame, &piece) || !piece.data.size ||
        piece.part > INVENTORY_MEMORY_MAP)
        return;
    if (!piece.offset)
        *array_push(all) = (struct part){(enum inventory_part)piece.part, piece.item_size, {0}};
    if (!all->count)
        return;

    struct part *last = &all->items[all->count - 1];
    if (last->kind == piece.part && last->content.size == piece.offset)
        buffer_append(&last->content, piece.data.data, piece.data.size);
}

static struct cpuid_table without_ids(struct cpuid_table table)
{
    for (struct cpuid_leaf *leaf = table.leaves; leaf < table.leaves + table.count; leaf++) {
        if (leaf->leaf == LEAF_SIGNATURE) {
            leaf->ebx &= ~HIGH_BYTE;
        } else if (leaf->leaf == LEAF_TOPOLOGY) {
            leaf->edx = 0;
        } else if (leaf->leaf == LEAF_AMD_TOPOLOGY) {
            leaf->eax = 0;
            leaf->ebx &= ~LOW_BYTE;
            leaf->ecx &= ~LOW_BYTE;
        }
    }
    return table;
}

static void count_cpu(core_kinds *kinds, const struct cpuid_table *cpuid)
{
    struct cpuid_table plain = without_ids(*cpuid);

    for (struct like_cpus *kind = kinds->items; kind < kinds->items + kinds->count; kind++) {
        if (kind->without_ids.count == plain.count &&
            !memcmp(kind->without_ids.leaves, plain.leaves, plain.count * sizeof(*plain.leaves))) {
            kind->count++;
            return;
        }
    }
    *array_push(kinds) = (struct like_cpus){*cpuid, plain, 1};
}

static void print_core_kind(FILE *out, const struct like_cpus *kind)
{
    fprintf(out, "\n[cpuid] seen on %zu CPU%s: leaf, subleaf, EAX, EBX, ECX, EDX\n", kind->count,
            plural(kind->count));
    for (size_t i = 0; i < kind->first.count; i++) {
        const struct cpuid_leaf *leaf = &kind->first.leaves[i];

        if (leaf->leaf != LEAF_SERIAL_NUMBER)
            fprintf(out, "  %08x %02x  %08x %08x %08x %08x\n", leaf->leaf, leaf->subleaf, leaf->eax,
                    leaf->ebx, leaf->ecx, leaf->edx);
    }
}

static void print_processors(FILE *out, const struct trace *trace, const parts *all)
{
    core_kinds kinds = {0};
    struct cpuid_table service;

    for (size_t i = 0; i < MAX_CPUS && trace->cpus[i]; i++)
        count_cpu(&kinds, &trace->cpus[i]->cpuid);
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].kind != INVENTORY_SERVICE_CPUID)
            continue;
        cpuid_from_bytes(&service, bytes_of_buffer(&all->items[i].content));
        count_cpu(&kinds, &service);
    }
    for (size_t i = 0; i < kinds.count; i++)
        print_core_kind(out, &kinds.items[i]);
    free(kinds.items);
}

static char printable(u8 byte)
{
    return isascii(byte) && isprint(byte) ? (char)byte : '.';
}

/* With the text beside the bytes, so that the user sees what the file gives away. */
static void print_bytes(FILE *out, struct bytes bytes)
{
    for (size_t row = 0; row < bytes.size; row += BYTES_A_ROW) {
        size_t count = MIN(bytes.size - row, BYTES_A_ROW);

        fputc(' ', out);
        for (size_t i = 0; i < count; i++)
            fprintf(out, " %02x", bytes.data[row + i]);
        fprintf(out, "%*s  |", (int)((BYTES_A_ROW - count) * strlen(" 00")), "");
        for (size_t i = 0; i < count; i++)
            fputc(printable(bytes.data[row + i]), out);
        fputs("|\n", out);
    }
}

static void print_memory_map(FILE *out, struct bytes map, u64 item_size)
{
    struct memory_descriptor range;

    fputs("\n[memory map] start, pages, attributes, UEFI type\n", out);
    for (; item_size >= sizeof(range) && map.size >= item_size; map.size -= item_size) {
        memcpy(&range, map.data, sizeof(range));
        map.data += item_size;
        fprintf(out, "  %013" PRIx64 " %9" PRIx64 " %16" PRIx64 " %2x  (%s)\n", range.start,
                range.pages, range.attributes, range.type,
                range.type < ARRAY_SIZE(memory_types) ? memory_types[range.type] : "other");
    }
}

static void print_part(FILE *out, const struct part *part)
{
    struct bytes content = bytes_of_buffer(&part->content);

    if (part->kind == INVENTORY_ACPI_TABLE) {
        fputs("\n[acpi] ", out);
        for (size_t i = 0; i < MIN(content.size, SIGNATURE_SIZE); i++)
            fputc(printable(content.data[i]), out);
        fputc('\n', out);
        print_bytes(out, content);
    } else if (part->kind == INVENTORY_POWER_OFF) {
        fputs("\n[power off] the _S5 object, without the rest of the DSDT\n", out);
        print_bytes(out, content);
    } else if (part->kind == INVENTORY_MEMORY_MAP) {
        print_memory_map(out, content, part->item_size);
    }
}

bool inventory_is_whole(const struct trace *trace)
{
    return trace->frames_of_type[MSG_INVENTORY] && trace->has_end;
}

void inventory_print(FILE *out, struct trace *trace)
{
    parts all = {0};

    trace_each_frame(trace, take_piece, &all);
    fputs("\n[alarms]\n", out);
    for (size_t i = 0; i < trace->notes.count; i++) {
        if (trace->notes.items[i].kind == NOTE_WARNING)
            fprintf(out, "  %s\n", trace->notes.items[i].text);
    }
    print_processors(out, trace, &all);
    for (size_t i = 0; i < all.count; i++) {
        print_part(out, &all.items[i]);
        free(all.items[i].content.data);
    }
    free(all.items);
}
