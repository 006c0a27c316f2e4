#include "host/vpmu/instruction_clock.h"

#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"
#include "host/vpmu/registers.h"

/* In the range that both vendors leave to hypervisors. */
#define CLOCK_MSRS 0x400000b0

#define CONTROL_VECTOR BITS(7, 0)
#define CONTROL_ON     BIT(8)

bool instruction_clock_is_on(const struct cpu *cpu)
{
    return cpu->instruction_clock.control & CONTROL_ON;
}

u64 instruction_clock_now(const struct cpu *cpu)
{
    return cpu->instruction_clock.offset + power_user_instructions(cpu);
}

bool instruction_clock_attend(struct cpu *cpu)
{
    struct instruction_clock *clock = &cpu->instruction_clock;

    if (!clock->alarm || !instruction_clock_is_on(cpu))
        return false;

    u64 now = instruction_clock_now(cpu);

    /* No instruction takes less than a cycle, so this is never late. */
    if (now < clock->alarm) {
        cpu_wake_at(cpu, cpu_now(cpu) + lesser(clock->alarm - now, UINT32_MAX));
        return false;
    }
    clock->alarm = 0;
    apic_send_vector((u8)field_of(clock->control, CONTROL_VECTOR));
    return true;
}

static bool exists(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return options.has_instruction_clock;
}

static u64 read_control(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->instruction_clock.control;
}

static refusal write_control(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    return store_if_allowed(&cpu->instruction_clock.control, value, CONTROL_VECTOR | CONTROL_ON);
}

static u64 read_time(struct cpu *cpu, u32 index)
{
    (void)index;
    return instruction_clock_now(cpu);
}

static refusal write_time(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    cpu->instruction_clock.offset = value - power_user_instructions(cpu);
    cpu_wake_at(cpu, cpu_now(cpu));
    return NULL;
}

static u64 read_alarm(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->instruction_clock.alarm;
}

static refusal write_alarm(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    cpu->instruction_clock.alarm = value;
    cpu_wake_at(cpu, cpu_now(cpu));
    return NULL;
}

const struct register_range instruction_clock_registers[] = {
    {"the instruction clock's control", CLOCK_MSRS, 1, exists, read_control, write_control},
    {"the instruction clock's time", CLOCK_MSRS + 1, 1, exists, read_time, write_time},
    {"the instruction clock's alarm", CLOCK_MSRS + 2, 1, exists, read_alarm, write_alarm},
    {0},
};
