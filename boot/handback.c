#include "boot/handback.h"

#include "arch/instructions.h"
#include "arch/msr.h"
#include "boot/firmware.h"

#define STACK_SIZE (256 * KIB) /* twice what UEFI promises an application */

struct table_pointer {
    u16 limit;
    u64 base;
} PACKED;

struct processor_state {
    u64 cr0, cr3, cr4, page_attributes, fs_base, gs_base;
    struct table_pointer segments, interrupts;
    u16 cs, ss, ds, es;
};

/* stack_switch.asm */
__attribute__((visibility("hidden"))) void call_on_stack(void (*function)(void), void *top);

static struct processor_state firmware_state;
static u8 *stack;
static void (*called)(void);

static struct processor_state read_state(void)
{
    struct processor_state state = {
        .cr0 = read_cr0(),
        .cr3 = read_cr3(),
        .cr4 = read_cr4(),
        .page_attributes = msr_read(MSR_PAT),
        .fs_base = msr_read(MSR_FS_BASE),
        .gs_base = msr_read(MSR_GS_BASE),
    };

    __asm__ volatile("sgdt %0; sidt %1" : "=m"(state.segments), "=m"(state.interrupts));
    __asm__ volatile("mov %%cs, %0; mov %%ss, %1" : "=m"(state.cs), "=m"(state.ss));
    __asm__ volatile("mov %%ds, %0; mov %%es, %1" : "=m"(state.ds), "=m"(state.es));
    return state;
}

static void load_descriptors(const struct processor_state *state)
{
    __asm__ volatile("lgdt %0; lidt %1" : : "m"(state->segments), "m"(state->interrupts));
    __asm__ volatile("push %0; lea 1f(%%rip), %%rax; push %%rax; lretq; 1:"
                     :
                     : "r"((u64)state->cs)
                     : "rax", "memory");
    __asm__ volatile("mov %0, %%ss; mov %1, %%ds; mov %2, %%es"
                     :
                     : "m"(state->ss), "m"(state->ds), "m"(state->es));
}

static void load_state(const struct processor_state *state)
{
    /* Some firmware marks all its pages as ring 3's. This also flushes global ones. */
    write_cr4(state->cr4 & ~(CR4_SMEP | CR4_SMAP | CR4_GLOBAL_PAGES));
    msr_write(MSR_PAT, state->page_attributes);
    write_cr3(state->cr3);
    write_cr0(state->cr0);
    write_cr4(state->cr4);
    load_descriptors(state);
    msr_write(MSR_FS_BASE, state->fs_base);
    msr_write(MSR_GS_BASE, state->gs_base);
}

bool handback_prepare(void)
{
    firmware_state = read_state();
    stack = firmware_allocate(STACK_SIZE, ANYWHERE);
    return stack != NULL;
}

static void call_in_firmware_state(void)
{
    struct processor_state kernel_state = read_state();

    load_state(&firmware_state);
    called();
    __asm__ volatile("cli"); /* services turn interrupts on by themselves */
    load_state(&kernel_state);
}

/* The firmware's page tables do not map the kernel's stack. */
void handback_call(void (*function)(void))
{
    called = function;
    call_on_stack(call_in_firmware_state, stack + STACK_SIZE);
}
