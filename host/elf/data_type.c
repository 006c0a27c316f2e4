#include "host/elf/data_type.h"

#include <stdlib.h>

#define MAX_NESTING 32

void data_type_set_members(struct data_type *type, struct pool *pool,
                           const struct data_member *members, size_t count)
{
    type->members = pool_alloc(pool, MAX(count, 1) * sizeof(*members));
    for (type->member_count = 0; type->member_count < count; type->member_count++)
        type->members[type->member_count] = members[type->member_count];
}

const struct data_type *data_type_record(const struct data_type *type)
{
    while (type && type->element)
        type = type->element;
    return type && type->member_count && type->size ? type : NULL;
}

static bool is_flexible_array(const struct data_member *member)
{
    return !member->size && member->type && member->type->element;
}

bool data_type_is_flexible(const struct data_type *record)
{
    return is_flexible_array(&record->members[record->member_count - 1]);
}

static bool holds(const struct data_type *record, const struct data_member *member, u64 offset)
{
    bool is_last = member == &record->members[record->member_count - 1];

    return offset >= member->offset &&
           (offset - member->offset < member->size || (is_last && is_flexible_array(member)));
}

static const char *joined(struct pool *pool, const char *path, char mark, const char *name)
{
    if (!*path || !*name)
        return *path ? path : name;
    return pool_printf(pool, "%s%c%s", path, mark, name);
}

struct data_field data_type_field(struct pool *pool, const struct data_type *record, u64 offset)
{
    struct data_field field = {"", 0};

    for (unsigned depth = 0; record && depth < MAX_NESTING; depth++) {
        const struct data_member *found = NULL;
        const char *names = "";
        size_t count = 0;

        for (size_t i = 0; i < record->member_count; i++) {
            if (!holds(record, &record->members[i], offset))
                continue;
            found = &record->members[i];
            names = joined(pool, names, '|', found->name);
            count++;
        }
        if (!found)
            return (struct data_field){joined(pool, field.path, '.', "(padding)"),
                                       field.offset + offset};
        /* The one member of a wrapper, such as std::atomic's, would only lengthen the path. */
        if (record->member_count > 1 || !*field.path)
            field.path = joined(pool, field.path, '.', names);
        field.offset += found->offset;
        record = count == 1 ? data_type_record(found->type) : NULL;
        offset -= found->offset;
        if (record && found->type->element) {
            field.path = pool_printf(pool, "%s[]", field.path);
            offset %= record->size;
        }
    }
    field.path = *field.path ? field.path : "(unnamed)";
    return field;
}

const struct type_finding *type_findings_get(const struct type_findings *findings,
                                             enum type_clue clue, u64 address)
{
    return map_get(&findings->by_address, address, clue).pointer;
}

const struct type_finding *type_findings_add(struct type_findings *findings,
                                             struct type_finding finding)
{
    struct type_finding *kept = pool_alloc(&findings->pool, sizeof(*kept));

    *kept = finding;
    *array_push(&findings->all) = kept;
    map_slot(&findings->by_address, finding.address, finding.clue)->pointer = kept;
    return kept;
}

void type_findings_release(struct type_findings *findings)
{
    free(findings->all.items);
    free(findings->by_address.entries);
    pool_release(&findings->pool);
}
