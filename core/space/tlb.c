#include "core/space/tlb.h"

#include "core/memory/pages.h"

#define SINGLE_FLUSH_LIMIT (32 * PAGE_SIZE)

static u64 last_generation;
static struct {
    u64 start, end;
    bool frees_table;
    size_t release_count;
    struct {
        u64 page, size;
    } releases[512];
} batch JOB_STATE;

u64 tlb_new_generation(void)
{
    return ++last_generation;
}

/* No two spaces share a generation, so one comparison covers a change of space too. */
void tlb_load(struct cpu *cpu, struct space *space)
{
    if (cpu->tlb_generation != space->generation)
        write_cr3(space->cr3);
    cpu->tlb_generation = space->generation;
    publish(cpu->space, space);
}

static void call_where_loaded(const struct space *space, bool idle_too,
                              void (*function)(struct cpu *cpu))
{
    struct cpu_set reached = {0};
    bool any = false;

    for_each_program_cpu(cpu) {
        if (cpu->space == space && (cpu->thread || idle_too)) {
            cpu_set_add(&reached, cpu->index);
            any = true;
        }
    }
    if (any)
        cpus_call(&reached, function);
}

void space_call(const struct space *space, void (*function)(struct cpu *cpu))
{
    call_where_loaded(space, false, function);
}

void tlb_unload(struct cpu *cpu)
{
    tlb_load(cpu, &empty_space);
}

void tlb_unload_everywhere(const struct space *space)
{
    call_where_loaded(space, true, tlb_unload);
}

void tlb_note_change(u64 start, u64 size)
{
    batch.start = batch.end ? MIN(batch.start, start) : start;
    batch.end = MAX(batch.end, start + size);
}

void tlb_release_after_flush(struct space *space, u64 page, u64 size)
{
    batch.releases[batch.release_count].page = page;
    batch.releases[batch.release_count].size = size;
    if (++batch.release_count == ARRAY_SIZE(batch.releases))
        tlb_flush(space);
}

void tlb_release_table_after_flush(struct space *space, u64 table)
{
    batch.frees_table = true;
    tlb_release_after_flush(space, table, PAGE_SIZE);
}

/* An idle CPU may have slept through earlier flushes. */
static void flush_here(struct cpu *cpu)
{
    if (batch.end - batch.start > SINGLE_FLUSH_LIMIT || !cpu->thread) {
        write_cr3(cpu->space->cr3);
    } else {
        for (u64 address = batch.start; address < batch.end; address += PAGE_SIZE)
            invalidate_page(address);
    }
    cpu->tlb_generation = cpu->space->generation;
}

void tlb_flush(struct space *space)
{
    if (!batch.end)
        return;
    publish(space->generation, tlb_new_generation());
    call_where_loaded(space, batch.frees_table, flush_here);

    for (size_t i = 0; i < batch.release_count; i++)
        pages_release(batch.releases[i].page, batch.releases[i].size);
    batch.release_count = 0;
    batch.frees_table = false;
    batch.start = batch.end = 0;
}

void tlb_interrupt_all(struct space *space)
{
    tlb_note_change(0, PAGE_SIZE);
    tlb_flush(space);
}
