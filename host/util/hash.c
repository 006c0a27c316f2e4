#include "host/util/hash.h"

#include <string.h>
#include <xxhash.h>

struct content_hash content_hash(struct bytes content)
{
    XXH128_canonical_t canonical;
    struct content_hash hash;

    XXH128_canonicalFromHash(&canonical, XXH3_128bits(content.data, content.size));
    memcpy(hash.bytes, canonical.digest, sizeof(hash.bytes));
    return hash;
}
