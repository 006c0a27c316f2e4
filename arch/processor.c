#include "arch/processor.h"

#include "arch/errata.h"
#include "arch/fpu.h"
#include "arch/instructions.h"
#include "arch/msr.h"
#include "arch/trap.h"

#define SEGMENT_CODE     0x00af9b000000ffff /* 64-bit, present, readable, accessed */
#define SEGMENT_DATA     0x00cf93000000ffff
#define SEGMENT_RING_3   ((u64)3 << 45)
#define SEGMENT_TASK     ((u64)0x89 << 40)
#define GATE_INTERRUPT   0x8e
#define GATE_FROM_RING_3 0x60
#define MISC_LIMIT_CPUID BIT(22)
#define LIMITED_LEAF     3
#define SYSRET_BASE      (SELECTOR_USER_DATA - 8)

/* The state after reset, but for entry 1, which is write-combining. */
#define PAGE_ATTRIBUTES 0x0007040600070106

_Static_assert(sizeof(struct task_state) == 104, "the TSS has no padding");
_Static_assert(offsetof(struct processor, syscall_rsp) == 8, "as in entry.asm");
_Static_assert(offsetof(struct processor, task.kernel_stack) == 20, "as in entry.asm");
_Static_assert(offsetof(struct processor, task.special_stacks[STACK_NMI]) == 52, "as in entry.asm");

struct gate {
    u16 offset_low;
    u16 selector;
    u8 stack; /* 1 + enum special_stack, or 0 */
    u8 type;
    u16 offset_middle;
    u32 offset_high;
    u32 reserved;
};

struct table_pointer {
    u16 limit;
    const void *base;
} PACKED;

/* entry.asm */
extern const char syscall_entry[];
void load_segments(const struct table_pointer *descriptors);

struct cpu_features cpu_features;
static struct gate gates[VECTOR_COUNT];
static u64 boot_tsc_adjust;

static struct cpuid_leaf ask_this_cpu(void *context, u32 leaf, u32 subleaf)
{
    (void)context;
    return read_cpuid(leaf, subleaf);
}

/* Intel's firmware can hide all but the first leaves, and with them XSAVE, the counters and PT. */
static void collect_all_of_cpuid(struct cpuid_table *cpuid)
{
    cpuid_collect(cpuid, ask_this_cpu, NULL);
    if (cpuid_identity(cpuid).vendor == VENDOR_INTEL &&
        cpuid_get(cpuid, 0, 0).eax <= LIMITED_LEAF) {
        msr_clear_bits(MSR_MISC_ENABLE, MISC_LIMIT_CPUID);
        cpuid_collect(cpuid, ask_this_cpu, NULL);
    }
}

static void build_gates(void)
{
    for (size_t vector = 0; vector < VECTOR_COUNT; vector++) {
        u64 entry = trap_entries[vector];

        gates[vector] = (struct gate){
            .offset_low = (u16)entry,
            .selector = SELECTOR_KERNEL_CODE,
            .type = GATE_INTERRUPT,
            .offset_middle = (u16)(entry >> 16),
            .offset_high = (u32)(entry >> 32),
        };
    }
    gates[VECTOR_NMI].stack = 1 + STACK_NMI;
    gates[VECTOR_DEBUG].stack = 1 + STACK_DEBUG;
    gates[VECTOR_DOUBLE_FAULT].stack = 1 + STACK_FATAL;
    gates[VECTOR_MACHINE_CHECK].stack = 1 + STACK_FATAL;
    gates[VECTOR_BREAKPOINT].type |= GATE_FROM_RING_3;
}

static struct special_stack_top *top_of(struct processor *processor, enum special_stack stack)
{
    return (struct special_stack_top *)(processor->stacks[stack] + SPECIAL_STACK_SIZE) - 1;
}

static void build_task_state(struct processor *processor)
{
    processor->task.io_map_offset = sizeof(processor->task); /* no ports for ring 3 */
    for (enum special_stack stack = 0; stack < SPECIAL_STACK_COUNT; stack++) {
        top_of(processor, stack)->processor = processor;
        processor->task.special_stacks[stack] = (u64)top_of(processor, stack);
    }
    top_of(processor, STACK_NMI)->next_nmi_stack = (u64)top_of(processor, STACK_OTHER_NMI);
    top_of(processor, STACK_OTHER_NMI)->next_nmi_stack = (u64)top_of(processor, STACK_NMI);
}

static void load_descriptors(struct processor *processor)
{
    u64 *table = processor->descriptors, task = (u64)&processor->task;
    struct table_pointer segments = {sizeof(processor->descriptors) - 1, table};
    struct table_pointer interrupts = {sizeof(gates) - 1, gates};

    table[SELECTOR_KERNEL_CODE / 8] = SEGMENT_CODE;
    table[SELECTOR_KERNEL_DATA / 8] = SEGMENT_DATA;
    table[SELECTOR_USER_DATA / 8] = SEGMENT_DATA | SEGMENT_RING_3;
    table[SELECTOR_USER_CODE / 8] = SEGMENT_CODE | SEGMENT_RING_3;
    table[SELECTOR_TASK / 8] = SEGMENT_TASK | (sizeof(processor->task) - 1) |
                               bit_field(task, 23, 0) << 16 | bit_field(task, 31, 24) << 56;
    table[SELECTOR_TASK / 8 + 1] = task >> 32;

    load_segments(&segments);
    __asm__ volatile("ltr %w0" : : "r"(SELECTOR_TASK));
    __asm__ volatile("lidt %0" : : "m"(interrupts));

    processor->self = processor;
    msr_write(MSR_GS_BASE, (u64)processor);
}

static void set_modes(const struct cpu_features *has)
{
    u64 cr0 =
        read_cr0() | CR0_MONITOR_FPU | CR0_NATIVE_ERRORS | CR0_WRITE_PROTECT | CR0_ALIGN_CHECK;
    u64 cr4 = CR4_PAE | CR4_GLOBAL_PAGES | CR4_FXSAVE | CR4_SIMD_FAULTS;

    cr4 |= read_cr4() & CR4_FIVE_LEVELS; /* it cannot change in long mode */
    cr4 |= has->machine_check ? CR4_MACHINE_CHECK : 0;
    cr4 |= has->umip ? CR4_UMIP : 0;
    cr4 |= has->fsgsbase ? CR4_FSGSBASE : 0;
    cr4 |= has->xsave ? CR4_XSAVE : 0;
    cr4 |= has->smep ? CR4_SMEP : 0;
    cr4 |= has->smap ? CR4_SMAP : 0;
    write_cr4(cr4);
    write_cr0(cr0 &
              ~(CR0_EMULATE_FPU | CR0_TASK_SWITCHED | CR0_NOT_WRITE_THROUGH | CR0_CACHE_DISABLE));
    msr_set_bits(MSR_EFER, EFER_SYSCALL | (has->nx ? EFER_NX : 0));
    msr_write(MSR_PAT, PAGE_ATTRIBUTES);
}

static void enable_syscalls(void)
{
    msr_write(MSR_STAR, (u64)SYSRET_BASE << 48 | (u64)SELECTOR_KERNEL_CODE << 32);
    msr_write(MSR_LSTAR, (u64)syscall_entry);
    msr_write(MSR_SYSCALL_MASK, FLAGS_TRAP | FLAGS_INTERRUPTS | FLAGS_DIRECTION |
                                    FLAGS_NESTED_TASK | FLAGS_ALIGN_CHECK);
    msr_write(MSR_SYSENTER_CS, 0); /* so that SYSENTER faults */
}

void processor_init(struct processor *processor, struct cpuid_table *cpuid)
{
    bool is_first = gates[0].type == 0;

    collect_all_of_cpuid(cpuid);
    if (is_first) {
        cpu_features = cpuid_features(cpuid);
        build_gates();
    }
    build_task_state(processor);
    load_descriptors(processor);
    set_modes(&cpu_features);
    enable_syscalls();
    fpu_init();
    errata_mend(cpuid);

    /* Firmware sometimes leaves the CPUs' time stamp counters at different offsets. */
    if (cpu_features.tsc_adjust && is_first)
        boot_tsc_adjust = msr_read(MSR_TSC_ADJUST);
    else if (cpu_features.tsc_adjust)
        msr_write(MSR_TSC_ADJUST, boot_tsc_adjust);
}

/* Each CPU has a descriptor table of its own, and ring 3 cannot move it. */
void processor_reclaim_gs(void)
{
    struct table_pointer segments;

    __asm__ volatile("sgdt %0" : "=m"(segments));
    msr_write(MSR_GS_BASE, (u64)container_of(segments.base, struct processor, descriptors));
}
