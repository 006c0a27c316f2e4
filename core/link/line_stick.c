#include "core/link/line_stick.h"

#include "arch/fpu.h"
#include "arch/paging.h"
#include "core/base/clock.h"
#include "core/base/cpu.h"
#include "core/link/screen.h"
#include "core/memory/kernel_map.h"
#include "drivers/lapic.h"
#include "lib/format.h"
#include "lib/link/stick.h"
#include "lib/string.h"

static struct boot_stick stick;
static u64 loader_root;
static struct lapic_timer firmware_timer;
static bool has_failed;

static struct {
    u64 size, lost, began_at;
    bool is_ending;
} run;

void stick_line_adopt(const struct boot_info *boot)
{
    stick = boot->stick;
    loader_root = boot->page_root;
    firmware_timer = lapic_timer_save();
    firmware_timer.entry |= LVT_MASKED;
}

static u64 capacity(void)
{
    return MIN(stick.buffer_size, stick.room);
}

static size_t stick_line_read(u8 *out, size_t size)
{
    (void)out;
    (void)size;
    return 0;
}

/* After the first frame that does not fit, none is kept until the ending: one gap, not many. */
static size_t stick_line_write(struct bytes frame, bool alone)
{
    bool fits = run.size + frame.size + (run.is_ending ? 0 : STICK_ENDING_ROOM) <= capacity();

    (void)alone;
    if (!run.size && !run.lost)
        run.began_at = clock_ns();
    if (fits && (run.is_ending || !run.lost)) {
        memcpy(direct_map(stick.buffer + run.size), frame.data, frame.size);
        run.size += frame.size;
    } else {
        run.lost += frame.size;
    }
    return frame.size;
}

static bool stick_line_rest(bool has_output)
{
    (void)has_output;
    return false;
}

static bool stick_line_is_drained(void)
{
    return true;
}

static void stick_line_show_progress(void)
{
    if (run.size)
        screen_progress("Running for %lu s. %lu KiB of trace, room for %lu KiB.%s",
                        (clock_ns() - run.began_at) / NS_PER_SECOND, run.size / KIB,
                        capacity() / KIB, run.lost ? " Full: only the totals will follow." : "");
}

static const char *stick_line_begin_ending(void)
{
    static char loss[SENTENCE_LIMIT];

    run.is_ending = true;
    if (!run.lost)
        return NULL;
    format_text(loss, sizeof(loss),
                "%s was full: it kept the run's first %lu KiB and its totals, and the %lu KiB in "
                "between are lost; %s",
                stick.room <= stick.buffer_size ? "the stick" : "the memory that holds the trace",
                run.size / KIB, align_up(run.lost, KIB) / KIB,
                stick.room <= stick.buffer_size ? "give --to-stick a larger SIZE, or capture less"
                                                : "capture less");
    return loss;
}

static bool have_firmware_append(u64 size)
{
    struct lapic_timer own_timer = lapic_timer_save();

    /* Some firmware measures its delays by this timer. None knows our interrupts. */
    lapic_timer_restore(firmware_timer);
    lapic_hold_interrupts(true);
    fpu_reset();
    write_cr3(loader_root);

    bool is_written = ((bool (*)(u64))stick.append)(size);

    kernel_map_load();
    own_timer.ticks = 0;
    lapic_timer_restore(own_timer);
    lapic_hold_interrupts(false);
    this_cpu()->interrupt_at = 0;
    return is_written;
}

static void stick_line_store(bool is_last)
{
    screen_progress("Writing %lu KiB. Leave the stick in.", run.size / KIB);
    if (!have_firmware_append(run.size)) {
        screen_alarm("The firmware could not write the trace to the stick. Try another stick.");
        has_failed = true;
    } else if (run.lost) {
        screen_alarm("Wrote %lu KiB to the stick. There was no room for %lu KiB more.",
                     run.size / KIB, run.lost / KIB);
    } else {
        screen_note("Wrote %lu KiB to the stick", run.size / KIB);
    }
    stick.room -= run.size;
    memset(&run, 0, sizeof(run));
    if (!is_last)
        screen_progress("More jobs follow. Leave the stick in.");
    else
        screen_progress(has_failed ? "Finished, but a trace is lost."
                                   : "Finished. The stick can be taken out.");
}

const struct line *stick_line_open(void)
{
    static struct line line = {
        .read = stick_line_read,
        .write = stick_line_write,
        .rest = stick_line_rest,
        .is_drained = stick_line_is_drained,
        .show_progress = stick_line_show_progress,
        .begin_ending = stick_line_begin_ending,
        .store = stick_line_store,
    };

    format_text(line.name, sizeof(line.name), "run file %u on the stick, with room for %lu KiB",
                stick.number, stick.room / KIB);
    return &line;
}
