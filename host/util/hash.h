/* The content hash by which a file is known in jobs and traces. It is not proof against forgery. */
#pragma once

#include "lib/types.h"

struct content_hash {
    u8 bytes[16];
};

struct content_hash content_hash(struct bytes content);

static inline struct bytes bytes_of_hash(const struct content_hash *hash)
{
    return (struct bytes){hash->bytes, sizeof(hash->bytes)};
}
