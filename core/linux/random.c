#include "core/linux/random.h"

#include <linux/random.h>

#include "arch/paging.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

static u64 state;

void random_seed(u64 seed)
{
    state = seed;
}

/* SplitMix64. */
static u64 next_word(void)
{
    u64 word = state += 0x9e3779b97f4a7c15;

    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

void random_fill(void *to, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(u64)) {
        u64 word = next_word();

        memcpy((u8 *)to + done, &word, MIN(size - done, sizeof(word)));
    }
}

s64 random_fill_user(u64 to, size_t size)
{
    u8 block[PAGE_SIZE];

    for (size_t done = 0; done < size; done += sizeof(block)) {
        size_t part = MIN(size - done, sizeof(block));

        if (!syscall_pause_after(done))
            return (s64)done;
        random_fill(block, part);
        if (!copy_to_user(to + done, block, part))
            return done ? (s64)done : -EFAULT;
    }
    return (s64)size;
}

SYSCALL(getrandom, u64 buffer, size_t size, u32 flags)
{
    /* None of the flags makes a difference to bytes that never run out. */
    if (flags & ~(u32)(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE))
        return -EINVAL;
    return random_fill_user(buffer, MIN(size, LARGEST_TRANSFER));
}
