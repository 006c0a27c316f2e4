#include "lib/pmu/pebs_record.h"

#define REGISTER_COUNT 16

struct registers {
    u64 flags, ip;
    u64 general[REGISTER_COUNT];
};

struct memory {
    u64 address, source, latency;
};

struct fixed_record {
    struct registers registers;
    u64 status;
    struct memory memory;
    u64 eventing_ip, transaction; /* from format 2 */
    u64 time;                     /* from format 3 */
};
_Static_assert(offsetof(struct fixed_record, status) == 0x90, "as in the SDM");
_Static_assert(sizeof(struct fixed_record) == 200, "as in the SDM");

struct adaptive_header {
    u64 layout, eventing_ip, counters, time;
};

struct memory_group {
    struct memory memory;
    u64 transaction;
};

/* The DWARF number of each register, in the order of the record. */
static const u8 fixed_order[REGISTER_COUNT] = {0, 3, 2,  1,  4,  5,  6,  7,
                                               8, 9, 10, 11, 12, 13, 14, 15};
static const u8 adaptive_order[REGISTER_COUNT] = {0, 2, 1,  3,  7,  6,  4,  5,
                                                  8, 9, 10, 11, 12, 13, 14, 15};

size_t pebs_record_size(u8 format, u64 groups)
{
    if (format >= PEBS_FIRST_ADAPTIVE_FORMAT)
        return sizeof(struct adaptive_header) +
               (groups & PEBS_GROUP_MEMORY ? sizeof(struct memory_group) : 0) +
               (groups & PEBS_GROUP_REGISTERS ? sizeof(struct registers) : 0);
    if (format < PEBS_FIRST_EXACT_FORMAT)
        return offsetof(struct fixed_record, eventing_ip);
    return format == PEBS_FIRST_EXACT_FORMAT ? offsetof(struct fixed_record, time)
                                             : sizeof(struct fixed_record);
}

static void read_registers(struct pebs_record *record, const struct registers *registers,
                           const u8 *order)
{
    record->next_ip = registers->ip;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        record->registers[order[i]] = registers->general[i];
}

static void read_memory(struct pebs_record *record, const struct memory *memory)
{
    record->address = memory->address;
    record->source = memory->source;
    record->latency = memory->latency;
}

static void read_fixed(struct pebs_record *record, const struct fixed_record *fixed, u8 format)
{
    record->counters = fixed->status;
    record->ip = format >= PEBS_FIRST_EXACT_FORMAT ? fixed->eventing_ip : fixed->registers.ip;
    read_memory(record, &fixed->memory);
    read_registers(record, &fixed->registers, fixed_order);
}

static void read_adaptive(struct pebs_record *record, const struct adaptive_header *header,
                          u64 groups)
{
    const struct memory_group *group = (const void *)(header + 1);

    record->counters = header->counters;
    record->ip = header->eventing_ip;
    if (groups & PEBS_GROUP_MEMORY)
        read_memory(record, &group++->memory);
    if (groups & PEBS_GROUP_REGISTERS)
        read_registers(record, (const void *)group, adaptive_order);
}

void pebs_record_read(struct pebs_record *record, const u64 *words, u8 format, u64 groups)
{
    *record = (struct pebs_record){0};
    if (format >= PEBS_FIRST_ADAPTIVE_FORMAT)
        read_adaptive(record, (const void *)words, groups);
    else
        read_fixed(record, (const void *)words, format);
}
