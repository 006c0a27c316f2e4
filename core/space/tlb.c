#include "core/space/tlb.h"

#include "core/memory/pages.h"

#define SINGLE_FLUSH_LIMIT (32 * PAGE_SIZE)

u64 tlb_generation = 1;

static u64 seen_generation[MAX_CPUS] JOB_STATE;
static struct {
    u64 start, end;
    bool frees_table;
    size_t release_count;
    struct {
        u64 page, size;
    } releases[512];
} batch JOB_STATE;

void tlb_note_change(u64 start, u64 size)
{
    batch.start = batch.end ? MIN(batch.start, start) : start;
    batch.end = MAX(batch.end, start + size);
}

void tlb_release_after_flush(u64 page, u64 size)
{
    batch.releases[batch.release_count].page = page;
    batch.releases[batch.release_count].size = size;
    if (++batch.release_count == ARRAY_SIZE(batch.releases))
        tlb_flush();
}

void tlb_release_table_after_flush(u64 table)
{
    batch.frees_table = true;
    tlb_release_after_flush(table, PAGE_SIZE);
}

static void flush_here(struct cpu *cpu)
{
    if (batch.end - batch.start > SINGLE_FLUSH_LIMIT) {
        write_cr3(read_cr3());
    } else {
        for (u64 address = batch.start; address < batch.end; address += PAGE_SIZE)
            invalidate_page(address);
    }
    seen_generation[cpu->index] = tlb_generation;
}

void tlb_flush(void)
{
    struct cpu_set reached = {0};

    if (!batch.end)
        return;
    for_each_program_cpu(cpu) {
        if (cpu->thread || batch.frees_table)
            cpu_set_add(&reached, cpu->index);
    }
    publish(tlb_generation, tlb_generation + 1);
    cpus_call(&reached, flush_here);

    for (size_t i = 0; i < batch.release_count; i++)
        pages_release(batch.releases[i].page, batch.releases[i].size);
    batch.release_count = 0;
    batch.frees_table = false;
    batch.start = batch.end = 0;
}

void tlb_catch_up(struct cpu *cpu)
{
    if (seen_generation[cpu->index] != tlb_generation)
        write_cr3(read_cr3());
    seen_generation[cpu->index] = tlb_generation;
}

void tlb_interrupt_all(void)
{
    tlb_note_change(0, PAGE_SIZE);
    tlb_flush();
}
