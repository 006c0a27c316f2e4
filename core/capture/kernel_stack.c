#include "core/capture/kernel_stack.h"

#include "arch/paging.h"

#define PUSH_RBP          0x55
#define RET               0xc3
#define PUSH_AND_LINK_RBP 0xe5894855 /* push rbp; mov rbp, rsp */
#define ANY_STACK_LIMIT   (64 * KIB)

/* linker.ld */
extern const char kernel_text_start[], kernel_text_end[];

struct bounds {
    u64 low, high;
};

static bool is_kernel_code(u64 address)
{
    return address > (u64)kernel_text_start && address < (u64)kernel_text_end;
}

static bool holds(struct bounds stack, u64 address, size_t size)
{
    return address >= stack.low && address <= stack.high - size && address % sizeof(u64) == 0;
}

/* Until a function has linked its frame, and once it has unlinked it, rbp is its caller's. */
static u64 unlinked_return_slot(const struct trap_frame *frame)
{
    const u8 *code = (const u8 *)frame->rip;

    if (!is_kernel_code(frame->rip))
        return 0;
    if (code[0] == PUSH_RBP || code[0] == RET)
        return frame->rsp;
    return *(const u32 *)(code - 1) == PUSH_AND_LINK_RBP ? frame->rsp + sizeof(u64) : 0;
}

static size_t walk(const struct trap_frame *frame, struct bounds stack, u64 *frames,
                   size_t capacity)
{
    u64 slot = unlinked_return_slot(frame);
    size_t depth = 0;

    frames[depth++] = frame->rip;
    if (!holds(stack, frame->rsp, sizeof(u64)))
        return depth; /* rsp and rbp are still, or already, the program's */
    stack.low = frame->rsp;
    if (slot && depth < capacity && holds(stack, slot, sizeof(u64)) &&
        is_kernel_code(*(const u64 *)slot))
        frames[depth++] = *(const u64 *)slot;

    for (u64 link = frame->rbp; depth < capacity && holds(stack, link, 2 * sizeof(u64));) {
        const u64 *record = (const u64 *)link;

        if (!is_kernel_code(record[1]))
            break;
        frames[depth++] = record[1];
        stack.low = link + 2 * sizeof(u64);
        link = record[0];
    }
    return depth;
}

size_t kernel_stack_walk(const struct trap_frame *frame, const struct thread *thread, u64 *frames,
                         size_t capacity)
{
    if (!thread)
        return kernel_stack_walk_any(frame, frames, capacity);
    return walk(frame, (struct bounds){(u64)thread->stack, (u64)thread_frame(thread)}, frames,
                capacity);
}

static bool is_mapped_in_kernel(u64 address)
{
    enum page_level level;

    return kernel_root && address >= KERNEL_HALF_START &&
           *paging_find(kernel_root, address, &level) & PTE_PRESENT;
}

size_t kernel_stack_walk_any(const struct trap_frame *frame, u64 *frames, size_t capacity)
{
    u64 end = align_down(frame->rsp, PAGE_SIZE);

    while (is_mapped_in_kernel(end) && (s64)(end - frame->rsp) < (s64)ANY_STACK_LIMIT)
        end += PAGE_SIZE;
    if (end <= frame->rsp)
        return walk(frame, (struct bounds){UINT64_MAX, UINT64_MAX}, frames, capacity);
    return walk(frame, (struct bounds){frame->rsp, end}, frames, capacity);
}
