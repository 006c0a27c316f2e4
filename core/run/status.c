#include "core/run/status.h"

#include "core/base/clock.h"
#include "core/base/cpu.h"
#include "core/base/job.h"
#include "core/link/boot_log.h"
#include "core/link/notes.h"
#include "core/link/screen.h"
#include "core/memory/pages.h"
#include "core/run/inventory.h"

#define HZ_PER_MHZ 1000000

void status_show_machine(void)
{
    screen_note("baretrace on %s", cpuid_identity(&service_cpu->cpuid).brand);
    screen_note("CPUs: %zu. Memory: %lu MiB. TSC: %lu MHz, by %s.", all_cpu_count,
                pages_total_bytes() / MIB, clock_hz() / HZ_PER_MHZ,
                clock_reference() ? clock_reference() : "a guess");
}

void status_describe_machine(void)
{
    for (const char *alarm = boot_log_next(NULL); alarm; alarm = boot_log_next(alarm))
        run_warn("%s", alarm);
    if (job.sends_inventory)
        inventory_send();
}

void status_show_start(void)
{
    if (job.program.size)
        screen_note("Running %.*s", (int)job.program.size, (const char *)job.program.data);
}

void status_show_end(const struct exit_message *exit)
{
    int length = (int)exit->reason.size;
    const char *reason = (const char *)exit->reason.data;

    if (exit->cause == CAUSE_EXITED)
        screen_note("Exited with status %lu", exit->code);
    else if (exit->cause == CAUSE_SIGNALLED)
        screen_note("Ended by signal %lu %.*s", exit->code, length, reason);
    else if (exit->cause == CAUSE_TIMED_OUT || exit->cause == CAUSE_STOPPED)
        screen_note(exit->cause == CAUSE_STOPPED ? "Stopped by the host" : "Timed out");
    else
        screen_alarm("Cannot run the job: %.*s", length, reason);
}
