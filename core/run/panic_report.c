#include "core/run/panic_report.h"

#include "core/base/clock.h"
#include "core/base/cpu.h"
#include "core/capture/kernel_stack.h"
#include "core/link/link.h"
#include "core/link/screen.h"
#include "core/run/service.h"
#include "drivers/lapic.h"
#include "lib/format.h"
#include "lib/string.h"
#include "lib/wire/sample.h"

#define FLUSH_PATIENCE_NS (600 * NS_PER_SECOND)

static bool panicking;

static void stop_other_cpus(void)
{
    for (size_t i = 0; i < all_cpu_count; i++) {
        if (all_cpus[i] != this_cpu()) {
            publish(all_cpus[i]->nmi_request, NMI_REQUEST_HALT);
            lapic_send_nmi(all_cpus[i]->apic_id);
        }
    }
}

static struct bytes describe_registers(const struct trap_frame *f)
{
    static char text[768];

    format_text(text, sizeof(text),
                "rip %016lx  rsp %016lx  rfl %016lx  cs  %04lx\n"
                "rax %016lx  rbx %016lx  rcx %016lx  rdx %016lx\n"
                "rsi %016lx  rdi %016lx  rbp %016lx  r8  %016lx\n"
                "r9  %016lx  r10 %016lx  r11 %016lx  r12 %016lx\n"
                "r13 %016lx  r14 %016lx  r15 %016lx\n"
                "cr2 %016lx  cr3 %016lx  cr4 %016lx  err %04lx\n",
                f->rip, f->rsp, f->rflags, f->cs, f->rax, f->rbx, f->rcx, f->rdx, f->rsi, f->rdi,
                f->rbp, f->r8, f->r9, f->r10, f->r11, f->r12, f->r13, f->r14, f->r15, read_cr2(),
                read_cr3(), read_cr4(), f->error);
    return bytes_of_text(text);
}

static void report(const struct trap_frame *frame, const char *reason)
{
    static u8 payload[FRAME_MAX_PAYLOAD];
    static u64 stack[SAMPLE_MAX_KERNEL_DEPTH];
    size_t depth = kernel_stack_walk_any(frame, stack, ARRAY_SIZE(stack));
    struct panic_message message = {
        .cpu = this_cpu()->place,
        .reason = bytes_of_text(reason),
        .registers = describe_registers(frame),
        .stack = {(const u8 *)stack, depth * sizeof(*stack)},
    };
    size_t size = message_encode(&panic_layout, &message, payload, sizeof(payload));
    u64 give_up = clock_after(FLUSH_PATIENCE_NS);

    link_begin_ending();
    while (!link_has_room() && clock_now() < give_up)
        link_poll();
    if (link_has_room())
        link_send(MSG_PANIC, (struct bytes){payload, size});
    while (!link_is_flushed() && clock_now() < give_up)
        link_poll();
    link_store_run(true); /* perhaps not on the firmware's own CPU, but there is nothing to lose */
}

void panic_report(const struct trap_frame *frame, const char *reason)
{
    if (__atomic_exchange_n(&panicking, true, __ATOMIC_ACQ_REL))
        halt_forever();
    processor_reclaim_gs();

    bool has_link = service_seize_link();
    stop_other_cpus();
    screen_last_words("Panic: %s, at 0x%lx.\n%s", reason, frame->rip,
                      (const char *)describe_registers(frame).data);
    if (has_link)
        report(frame, reason);
    halt_forever();
}
