/* Which file's code an area holds. A program may move its own to huge pages, at the same address.
 */
#pragma once

#include "core/space/space.h"

struct code_origin {
    struct content *content; /* NULL for none */
    u64 offset;              /* of the area's start */
    enum mapping_kind kind;
};

/* For any area but such a copy, it is what the area itself says. */
struct code_origin code_origin_of(const struct space *space, const struct area *area);
