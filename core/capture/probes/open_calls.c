#include "core/capture/probes/open_calls.h"

#include "core/memory/heap.h"

#define FIRST_SIZE 512

static size_t size_for(size_t capacity)
{
    return sizeof(struct open_calls) + capacity * sizeof(struct open_call);
}

/* The heap rounds sizes up to a power of two, so each is used in full. */
static struct open_calls *grown(struct open_calls *open)
{
    size_t size = FIRST_SIZE;

    while (open && size < size_for(open->capacity + 1))
        size *= 2;
    if (open && !heap_has_plenty())
        return NULL;
    open = open ? heap_grow(open, size_for(open->count), size) : heap_alloc(size);
    if (open)
        open->capacity = (size - sizeof(*open)) / sizeof(struct open_call);
    return open;
}

bool open_calls_grow(struct open_calls **open)
{
    struct open_calls *roomy = grown(*open);

    if (roomy)
        *open = roomy;
    return roomy != NULL;
}

bool open_calls_end_at(const struct open_calls *open, u64 rip, u64 rsp)
{
    for (size_t i = open ? open->count : 0; i && open->calls[i - 1].rsp_after <= rsp; i--) {
        if (open->calls[i - 1].return_address == rip)
            return true;
    }
    return false;
}

void open_calls_restart(struct open_calls *open, u64 function, u64 now)
{
    for (size_t i = 0; i < open->count; i++) {
        if (open->calls[i].function == function)
            open->calls[i].timed_since = now;
    }
}
