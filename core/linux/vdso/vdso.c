/* Runs in ring 3: the time and the CPU's number, without entering the kernel. */

#include "core/linux/abi.h"
#include "core/linux/vdso/data.h"

#define TICK_CLOCKS                                                                                \
    (BIT(CLOCK_MONOTONIC) | BIT(CLOCK_MONOTONIC_RAW) | BIT(CLOCK_MONOTONIC_COARSE) |               \
     BIT(CLOCK_BOOTTIME))
#define WALL_CLOCKS (BIT(CLOCK_REALTIME) | BIT(CLOCK_REALTIME_COARSE))
#define NODE_SHIFT  12

extern const struct vdso_data vdso_data __attribute__((visibility("hidden")));

long __vdso_clock_gettime(unsigned clock, struct timespec *time);
long __vdso_gettimeofday(struct timeval *time, struct timezone *zone);
long __vdso_time(long *seconds);
long __vdso_getcpu(unsigned *cpu, unsigned *node);

static inline long enter_kernel(long number, u64 first, void *second)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11", "memory");
    return number;
}

static inline u64 monotonic_ns(void)
{
    __asm__ volatile("lfence"); /* or the time could be from before earlier loads */
    return (u64)((unsigned __int128)__builtin_ia32_rdtsc() * vdso_data.ns_per_tick >> 32);
}

long __vdso_clock_gettime(unsigned clock, struct timespec *time)
{
    if (clock >= MAX_CLOCKS || !(BIT(clock) & (TICK_CLOCKS | WALL_CLOCKS)))
        return enter_kernel(__NR_clock_gettime, clock, time);

    u64 ns = monotonic_ns() + (BIT(clock) & WALL_CLOCKS ? vdso_data.wall_offset : 0);
    time->tv_sec = (long)(ns / NS_PER_SECOND);
    time->tv_nsec = (long)(ns % NS_PER_SECOND);
    return 0;
}

long __vdso_gettimeofday(struct timeval *time, struct timezone *zone)
{
    u64 ns = monotonic_ns() + vdso_data.wall_offset;

    if (time)
        *time =
            (struct timeval){(long)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND / NS_PER_US)};
    if (zone)
        *zone = (struct timezone){0};
    return 0;
}

long __vdso_time(long *seconds)
{
    long now = (long)((monotonic_ns() + vdso_data.wall_offset) / NS_PER_SECOND);

    if (seconds)
        *seconds = now;
    return now;
}

long __vdso_getcpu(unsigned *cpu, unsigned *node)
{
    unsigned label;

    if (!vdso_data.has_rdtscp)
        return enter_kernel(__NR_getcpu, (u64)cpu, node);
    __builtin_ia32_rdtscp(&label);
    if (cpu)
        *cpu = label % BIT(NODE_SHIFT);
    if (node)
        *node = label >> NODE_SHIFT;
    return 0;
}
