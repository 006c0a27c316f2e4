#include "core/linux/start_stack.h"

#include <asm/hwcap2.h>
#include <linux/auxvec.h>
#include <linux/elf.h>

#include "core/base/job.h"
#include "core/linux/identity.h"
#include "core/linux/layout.h"
#include "core/linux/limits.h"
#include "core/linux/mappings.h"
#include "core/linux/random.h"
#include "core/linux/signal/frame.h"
#include "core/sched/thread.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

#define RANDOM_SEED_SIZE 16

struct stack_writer {
    struct space *space;
    u64 at;
    bool failed;
};

static u64 push_bytes(struct stack_writer *stack, const void *data, size_t size)
{
    stack->at -= size;
    stack->failed |= !copy_to_space(stack->space, stack->at, data, size);
    return stack->at;
}

static u64 push_text(struct stack_writer *stack, const char *text)
{
    return push_bytes(stack, text, strlen(text) + 1);
}

static void append_word(struct stack_writer *stack, u64 word)
{
    stack->failed |= !copy_to_space(stack->space, stack->at, &word, sizeof(word));
    stack->at += sizeof(word);
}

static void append_pointers(struct stack_writer *stack, const struct string_block *block, u64 copy)
{
    for (size_t at = 0; at < block->size; at += strlen(block->data + at) + 1)
        append_word(stack, copy + at);
    append_word(stack, 0);
}

static bool map_stack(struct space *space, u64 bottom, u64 top, unsigned access)
{
    bool mapped = mappings_map(
        space,
        &(struct area){.start = bottom, .end = top, .kind = MAPPING_STACK, .access = (u8)access});

    if (mapped)
        space->landmarks.stack_bottom = bottom;
    return mapped;
}

/* An exec's strings always have room, however low the limit. */
static u64 bottom_for(u64 limit)
{
    return STACK_TOP - align_down(MIN(MAX(limit, 2 * MAX_STRINGS_SIZE), MAX_STACK_SIZE), PAGE_SIZE);
}

u64 start_stack_build(struct space *space, const struct start_facts *facts)
{
    struct stack_writer stack = {space, STACK_TOP - sizeof(u64), false};
    size_t argument_count = strings_count(facts->arguments);
    size_t pointers = 1 + argument_count + 1 + strings_count(facts->environment) + 1;
    u8 seed[RANDOM_SEED_SIZE];

    if (!map_stack(space, bottom_for(limit_of(RLIMIT_STACK)), STACK_TOP,
                   MAPPING_READ | MAPPING_WRITE | (facts->executable_stack ? MAPPING_EXECUTE : 0)))
        return 0;
    random_fill(seed, sizeof(seed));

    u64 path = push_text(&stack, facts->path);
    u64 environment = push_bytes(&stack, facts->environment->data, facts->environment->size);
    u64 arguments = push_bytes(&stack, facts->arguments->data, facts->arguments->size);
    u64 platform = push_text(&stack, "x86_64");
    u64 random = push_bytes(&stack, seed, sizeof(seed));
    const u64 auxiliary[][2] = {
        {AT_SYSINFO_EHDR, facts->vdso},
        {AT_MINSIGSTKSZ, signal_frame_size()},
        {AT_HWCAP, cpuid_get(&this_cpu()->cpuid, 1, 0).edx},
        {AT_HWCAP2, cpu_features.fsgsbase ? HWCAP2_FSGSBASE : 0},
        {AT_PAGESZ, PAGE_SIZE},
        {AT_CLKTCK, NS_PER_SECOND / NS_PER_CLOCK_TICK},
        {AT_PHDR, facts->headers},
        {AT_PHENT, sizeof(Elf64_Phdr)},
        {AT_PHNUM, facts->header_count},
        {AT_BASE, facts->interpreter_base},
        {AT_FLAGS, 0},
        {AT_ENTRY, facts->entry},
        {AT_UID, this_credentials()->user.real},
        {AT_EUID, this_credentials()->user.effective},
        {AT_GID, this_credentials()->group.real},
        {AT_EGID, this_credentials()->group.effective},
        {AT_SECURE, 0},
        {AT_RANDOM, random},
        {AT_EXECFN, path},
        {AT_PLATFORM, platform},
        {AT_NULL, 0},
    };
    u64 stack_pointer = align_down(stack.at - sizeof(auxiliary) - pointers * sizeof(u64), 16);

    space->landmarks.arguments = arguments;
    space->landmarks.environment = environment;
    space->landmarks.environment_end = path;
    stack.at = stack_pointer;
    append_word(&stack, argument_count);
    append_pointers(&stack, facts->arguments, arguments);
    append_pointers(&stack, facts->environment, environment);
    return !stack.failed && copy_to_space(space, stack.at, auxiliary, sizeof(auxiliary))
               ? stack_pointer
               : 0;
}

void start_stack_grow(struct space *space, u64 size)
{
    const struct area *stack = area_at(&space->areas, space->landmarks.stack_bottom);
    u64 bottom = bottom_for(size);

    if (stack && bottom < space->landmarks.stack_bottom &&
        areas_leave_free(&space->areas, bottom, space->landmarks.stack_bottom))
        map_stack(space, bottom, space->landmarks.stack_bottom, stack->access);
}
