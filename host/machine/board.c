#include "host/machine/board.h"

#include <inttypes.h>
#include <stdlib.h>

#include "host/link/boot_log.h"
#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/progress.h"
#include "host/util/quantity.h"
#include "lib/boot_log.h"
#include "lib/pmu/caps.h"
#include "lib/string.h"

#define METER_PERIOD (500 * NS_PER_MS)

#define LEAF_IBS        0x8000001b
#define LEAF_HYPERVISOR 0x40000000
#define TCG_SIGNATURE   0x54474354 /* "TCGT" */

/*
 * Under QEMU's emulation, any PMU is a model. Hypervisors seldom have AMD's unannounced counters.
 */
static enum pmu_kind pmu_of(const struct cpuid_table *cpuid)
{
    struct pmu_caps caps = pmu_caps_of(cpuid);
    bool is_doubtful = caps.design == DESIGN_AMD_LEGACY && caps.cpu.in_hypervisor &&
                       !cpuid_get(cpuid, LEAF_IBS, 0).eax;

    if (caps.design == DESIGN_NONE || is_doubtful)
        return PMU_NONE;
    return cpuid_get(cpuid, LEAF_HYPERVISOR, 0).ebx == TCG_SIGNATURE ? PMU_EMULATED : PMU_HARDWARE;
}

void board_describe(struct recording *recording, const char *name, const struct console *console)
{
    const struct trace_cpu *cpu = recording_trace(recording)->cpus[0];
    struct machine_message message = {
        .pmu = cpu ? pmu_of(&cpu->cpuid) : PMU_NONE,
        /* A command line may hold a BMC's password. */
        .name = bytes_of_text(strncmp(name, "exec:", strlen("exec:")) ? name : "exec:"),
        .transport = bytes_of_text(console->transport),
    };

    recording_annotate(recording, &machine_layout, &message);
}

const char *board_silence_hint(const struct console *console, const struct connection_state *line)
{
    static char *quotation;

    if (line->heard)
        return "the board speaks but does not hear us; check its receive wire, and that the "
               "console is not read-only";

    char *complaints = boot_log_complaints(line->boot_log);
    if (complaints) {
        free(quotation);
        quotation = xprintf("as it booted, the board said: %s", complaints);
        free(complaints);
        return quotation;
    }
    if (boot_log_contains(line->boot_log, BOOT_LOG_LOADED))
        return "the kernel has been loaded and says nothing here; look at the board's screen, and "
               "check the image's --uart and --baud";
    if (console->is_local_socket)
        return "nothing from baretrace arrives; check that this socket is the machine's serial "
               "port, and that it has booted the image";
    if (line->bytes_read)
        return "bytes arrive but none is from baretrace; check the baud rate, and that the board "
               "has booted the image";
    return "nothing arrives; check the cable, the port, and what the board's screen says";
}

void board_show_transfer(struct transfer_meter *meter, const char *what, u64 done, u64 left)
{
    u64 now = monotonic_ns();

    if (!meter->since)
        *meter = (struct transfer_meter){now, done, 0};
    if (now - meter->since < METER_PERIOD)
        return;

    u64 rate = (done - meter->done_then) * 1000 / ((now - meter->since) / NS_PER_MS);
    if (meter->bytes_per_second)
        rate = (rate + 3 * meter->bytes_per_second) / 4;
    *meter = (struct transfer_meter){now, done, rate};
    if (left && rate)
        progress_say("%s: %s, %s/s, %" PRIu64 " s left", what, format_size(done).text,
                     format_size(rate).text, (left + rate - 1) / rate);
    else
        progress_say("%s: %s, %s/s", what, format_size(done).text, format_size(rate).text);
}
