#include "host/vpmu/system_instructions.h"

#include "host/vpmu/cpu.h"
#include "host/vpmu/cpuid.h"
#include "host/vpmu/ibs/northbridge.h"
#include "host/vpmu/model/model.h"
#include "host/vpmu/options.h"
#include "host/vpmu/registers.h"
#include "host/vpmu/report.h"
#include "host/vpmu/translation.h"

enum {
    VECTOR_DEBUG = 1,
    VECTOR_GENERAL_PROTECTION = 13,
};

/* Retires all before the instruction. There is no way back into the block after this. */
#define TAKE_OVER(cpu) qemu.rewind((cpu)->qemu_cpu, (uintptr_t)__builtin_return_address(0))

static _Noreturn void finish(struct cpu *cpu, const struct instruction *instruction, bool succeeded)
{
    if (!succeeded)
        qemu.raise(cpu->guest, VECTOR_GENERAL_PROTECTION, 0);
    cpu->guest->rip += instruction->size;
    if (cpu->guest->rflags & RFLAGS_TRAP)
        qemu.raise(cpu->guest, VECTOR_DEBUG, 0);
    qemu.leave_block(cpu->qemu_cpu);
}

static _Noreturn void finish_read(struct cpu *cpu, const struct instruction *instruction,
                                  bool succeeded, u64 value)
{
    if (succeeded) {
        log_register(cpu->index, instruction->role == ROLE_RDPMC ? "rdpmc" : "rdmsr",
                     (u32)cpu->guest->rcx, value);
        cpu->guest->rax = (u32)value;
        cpu->guest->rdx = value >> 32;
    }
    finish(cpu, instruction, succeeded);
}

static void on_cpuid(unsigned cpu_index, void *instruction)
{
    struct cpu *cpu = &cpus[cpu_index];
    struct guest_state *guest = cpu->guest;

    TAKE_OVER(cpu);

    struct cpuid_answer answer = cpuid_answer(cpu, (u32)guest->rax, (u32)guest->rcx);

    guest->rax = answer.eax;
    guest->rbx = answer.ebx;
    guest->rcx = answer.ecx;
    guest->rdx = answer.edx;
    finish(cpu, instruction, true);
}

static void on_rdpmc(unsigned cpu_index, void *instruction)
{
    struct cpu *cpu = &cpus[cpu_index];
    u64 value = 0;

    if (guest_in_user_mode(cpu->guest) && !(cpu->guest->cr4 & CR4_USER_RDPMC))
        return;
    TAKE_OVER(cpu);
    counters_catch_up(cpu);

    bool exists = counters_read_by_index(cpu, (u32)cpu->guest->rcx, &value);

    finish_read(cpu, instruction, exists, value);
}

static void on_rdtsc(unsigned cpu_index, void *data)
{
    struct cpu *cpu = &cpus[cpu_index];
    const struct instruction *instruction = data;

    if (!guest_in_user_mode(cpu->guest) || !instruction_clock_is_on(cpu))
        return;
    TAKE_OVER(cpu);
    cpu->guest->rax = (u32)instruction_clock_now(cpu);
    cpu->guest->rdx = instruction_clock_now(cpu) >> 32;
    if (instruction->role == ROLE_RDTSCP)
        cpu->guest->rcx = 0;
    finish(cpu, instruction, true);
}

/* NULL where QEMU should go on: the register is not ours, or the ring forbids it. */
static const struct register_range *addressed_range(const struct cpu *cpu)
{
    return guest_in_user_mode(cpu->guest) ? NULL : register_range_of((u32)cpu->guest->rcx);
}

static void on_rdmsr(unsigned cpu_index, void *instruction)
{
    struct cpu *cpu = &cpus[cpu_index];
    const struct register_range *range = addressed_range(cpu);
    u64 value = 0;

    if (!range)
        return;
    TAKE_OVER(cpu);
    counters_catch_up(cpu);

    bool exists = register_read(cpu, range, (u32)cpu->guest->rcx, &value);

    finish_read(cpu, instruction, exists, value);
}

static void adopt_new_settings(struct cpu *cpu)
{
    lbr_adopt_settings(cpu);

    bool needs_details = cpu->lbr.is_on || cpu->pebs.counters || ibs_is_enabled(&cpu->ibs);
    bool needs_model = needs_details || counters_need_model(cpu);

    counters_plan(cpu);
    if (needs_model)
        model_adopt_settings(cpu);
    translation_want_accesses(cpu, needs_model);
    cpu->only_counts = needs_model && !needs_details && !cpu->pt.is_triggered;
    cpu->is_watched = needs_model || (cpu->pt.is_triggered && cpu->pt.control & CTL_RANGES);
}

static void on_wrmsr(unsigned cpu_index, void *instruction)
{
    struct cpu *cpu = &cpus[cpu_index];
    const struct register_range *range = addressed_range(cpu);
    u32 number = (u32)cpu->guest->rcx;
    u64 value = cpu->guest->rdx << 32 | (u32)cpu->guest->rax;

    if (!range)
        return;
    TAKE_OVER(cpu);
    counters_catch_up(cpu);
    log_register(cpu_index, "wrmsr", number, value);

    bool accepted = register_write(cpu, range, number, value);

    adopt_new_settings(cpu);
    finish(cpu, instruction, accepted);
}

static void on_read_port(unsigned cpu_index, void *instruction)
{
    struct cpu *cpu = &cpus[cpu_index];
    u32 value;

    if (guest_in_user_mode(cpu->guest) || !northbridge_read_port(cpu, (u16)cpu->guest->rdx, &value))
        return;
    TAKE_OVER(cpu);
    cpu->guest->rax = value;
    finish(cpu, instruction, true);
}

static void on_write_port(unsigned cpu_index, void *instruction)
{
    struct cpu *cpu = &cpus[cpu_index];

    if (guest_in_user_mode(cpu->guest) ||
        !northbridge_write_port(cpu, (u16)cpu->guest->rdx, (u32)cpu->guest->rax))
        return;
    TAKE_OVER(cpu);
    finish(cpu, instruction, true);
}

/* A halted CPU's clock stands still, so an interrupt that is still skidding would never land. */
static void on_halt(unsigned cpu_index, void *instruction)
{
    (void)instruction;
    apic_send_all(&cpus[cpu_index]);
}

qemu_exec_callback *system_instruction_callback(enum role role)
{
    switch (role) {
    case ROLE_CPUID:
        return on_cpuid;
    case ROLE_RDPMC:
        return on_rdpmc;
    case ROLE_RDTSC:
    case ROLE_RDTSCP:
        return options.has_instruction_clock ? on_rdtsc : NULL;
    case ROLE_RDMSR:
        return on_rdmsr;
    case ROLE_WRMSR:
        return on_wrmsr;
    case ROLE_READ_PORT:
        return options.firmware_assigns_lvt ? NULL : on_read_port;
    case ROLE_WRITE_PORT:
        return options.firmware_assigns_lvt ? NULL : on_write_port;
    case ROLE_HALT:
        return on_halt;
    default:
        return NULL;
    }
}
