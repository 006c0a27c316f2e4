#include "core/capture/pt/buffer.h"

#include "core/memory/heap.h"

static struct pt_buffer *spares JOB_STATE, *newest JOB_STATE;

static struct pt_buffer *take_spare(void)
{
    struct pt_buffer *buffer = spares;

    spares = buffer->next_spare;
    return buffer;
}

/* False leaves what there is of it to pt_buffers_release(). */
static bool build(struct topa *topa, const struct pt_setup_message *setup, const struct cpu *cpu)
{
    u64 *regions = heap_alloc(setup->regions * sizeof(*regions));

    if (!regions)
        return false;
    *topa = (struct topa){
        .region_size = setup->size / setup->regions,
        .region_count = setup->regions,
        .regions = regions,
        .single_entry = !pt_caps_of(&cpu->cpuid).topa_multi_entry,
    };
    for (size_t i = 0; i < topa->region_count; i++) {
        regions[i] = pages_take(topa->region_size, PAGES_FOR_PROGRAM, cpu->node);
        if (!regions[i])
            return false;
    }
    topa->tables = pages_alloc(topa_tables_size(topa), PAGES_FOR_PROGRAM, cpu->node);
    if (topa->tables)
        topa_build(topa);
    return topa->tables != NULL;
}

struct pt_buffer *pt_buffer_create(const struct pt_setup_message *setup, const struct cpu *cpu)
{
    if (spares)
        return take_spare();

    struct pt_buffer *buffer = heap_alloc(sizeof(*buffer));
    if (!buffer)
        return NULL;
    buffer->mode = (enum pt_mode)setup->mode;
    buffer->older = newest;
    newest = buffer;
    return build(&buffer->topa, setup, cpu) ? buffer : NULL;
}

void pt_buffers_release(void)
{
    while (newest) {
        struct pt_buffer *buffer = newest;
        const struct topa *topa = &buffer->topa;

        newest = buffer->older;
        for (size_t i = 0; i < topa->region_count && topa->regions[i]; i++)
            pages_release(topa->regions[i], topa->region_size);
        if (topa->tables)
            pages_free(topa->tables, topa_tables_size(topa));
        heap_free((void *)topa->regions);
        heap_free(buffer);
    }
}

void pt_buffer_retire(struct pt_buffer *buffer)
{
    if (buffer->mode == PT_MODE_STREAM && !buffer->is_closed) {
        buffer->next_spare = spares;
        spares = buffer;
    }
}

static u64 region_start(const struct pt_buffer *buffer, u64 position)
{
    return align_down(position, buffer->topa.region_size);
}

/* A circular buffer has a limit too, so that a lap cannot pass unnoticed if no interrupt comes. */
u64 pt_buffer_limit(const struct pt_buffer *buffer)
{
    u64 first_kept = buffer->mode == PT_MODE_STREAM     ? observe(buffer->sent)
                     : buffer->mode == PT_MODE_CIRCULAR ? buffer->head
                                                        : 0;

    return region_start(buffer, first_kept) + topa_size(&buffer->topa);
}

/* The interrupt is late, so a whole region must lie between it and the limit. */
bool pt_buffer_is_short(const struct pt_buffer *buffer)
{
    u64 room = pt_buffer_limit(buffer) - region_start(buffer, buffer->head);

    return buffer->mode == PT_MODE_STREAM &&
           room < MAX(2 * buffer->topa.region_size, topa_size(&buffer->topa) / 2);
}

u64 pt_buffer_oldest(const struct pt_buffer *buffer)
{
    u64 head = observe(buffer->head);

    return head - MIN(head, topa_size(&buffer->topa));
}
