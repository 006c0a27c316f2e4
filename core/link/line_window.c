#include "core/link/line.h"

#include "core/link/screen.h"
#include "core/memory/kernel_map.h"
#include "drivers/ivshmem.h"
#include "lib/format.h"
#include "lib/link/window.h"

/* A host empties the ring as it fills, so more would only be fresh pages for it to fault in. */
#define ATTENDED_WINDOW_SIZE (8 * MIB)

static struct window window;

static size_t window_line_read(u8 *out, size_t capacity)
{
    return window_read(&window.to_kernel, out, capacity);
}

static size_t window_line_write(struct bytes frame, bool alone)
{
    if (window_write(&window.to_host, frame))
        return frame.size;
    if (!alone)
        return 0;
    window_overwrite(&window.spill, frame);
    return frame.size;
}

static bool window_line_rest(bool has_output)
{
    (void)has_output;
    window_beat(&window);
    return false;
}

static bool window_line_is_drained(void)
{
    return true;
}

const struct line *window_line_open(const struct link_setup_message *setup)
{
    static struct line line = {
        .read = window_line_read,
        .write = window_line_write,
        .rest = window_line_rest,
        .is_drained = window_line_is_drained,
    };
    struct pci_bar range = {.address = setup->window_address, .size = setup->window_size};
    bool is_reserved = range.address;

    if (!is_reserved)
        range = ivshmem_find();

    /* Whoever reads a reserved range, a debug probe or the next boot, does not see our caches. */
    u64 size = MIN(range.size, setup->host_expected ? ATTENDED_WINDOW_SIZE : WINDOW_MAX_SIZE);
    void *memory = NULL;
    if (range.address && size >= WINDOW_MIN_SIZE)
        memory = kernel_map_physical(range.address, size, is_reserved ? CACHE_NONE : CACHE_NORMAL);
    if (!memory) {
        screen_alarm("No memory window of 1 MiB or more. Add an ivshmem device, or give --window.");
        return NULL;
    }
    window_create(&window, memory, size);
    format_text(line.name, sizeof(line.name), "%s window of %lu MiB at 0x%lx",
                is_reserved ? "reserved" : "ivshmem", size / MIB, range.address);
    return &line;
}
