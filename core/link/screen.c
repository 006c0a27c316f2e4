#include "core/link/screen.h"

#include "core/link/boot_log.h"
#include "core/memory/kernel_map.h"
#include "drivers/framebuffer.h"
#include "lib/format.h"

#define MAX_TEXT_SIZE 1024
#define MIN_ROWS      4

static struct framebuffer framebuffer;
static unsigned next_row;

/* Scrolling would redraw everything. Instead the text starts over at the top, with a gap after. */
static void add_row(struct bytes text, u32 colour)
{
    framebuffer_draw_row(&framebuffer, next_row, text, colour);
    next_row = (next_row + 1) % (framebuffer.rows - 1);
    framebuffer_draw_row(&framebuffer, next_row, (struct bytes){0}, colour);
}

static void print(const char *text, u32 colour)
{
    for (const char *rest = text; *rest && framebuffer.rows;) {
        size_t length = 0;

        while (length < framebuffer.columns && rest[length] && rest[length] != '\n')
            length++;
        add_row((struct bytes){(const u8 *)rest, length}, colour);
        rest += length + (rest[length] == '\n');
    }
}

void screen_init(const struct boot_screen *screen)
{
    u64 size = (u64)screen->pixels_per_line * screen->height * screen->pixel_size;
    void *pixels = NULL;

    if (screen->address && screen->width <= screen->pixels_per_line)
        pixels = kernel_map_physical(screen->address, size, CACHE_WRITE_COMBINE);
    framebuffer_open(&framebuffer, screen, pixels);
    if (!pixels || !framebuffer.columns || framebuffer.rows < MIN_ROWS)
        framebuffer.rows = 0;
    for (unsigned row = 0; row < framebuffer.rows; row++)
        framebuffer_draw_row(&framebuffer, row, (struct bytes){0}, COLOUR_PLAIN);
    for (const char *alarm = boot_log_next(NULL); alarm; alarm = boot_log_next(alarm))
        print(alarm, COLOUR_ALARM);
}

PRINTF_LIKE(3, 0)
static void tell(u32 colour, void (*log)(const char *text), const char *format, va_list values)
{
    char text[MAX_TEXT_SIZE];

    format_list(text, sizeof(text), format, values);
    print(text, colour);
    if (log)
        log(text);
}

void screen_note(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    tell(COLOUR_PLAIN, NULL, format, values);
    va_end(values);
}

void screen_alarm(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    tell(COLOUR_ALARM, boot_log_alarm, format, values);
    va_end(values);
}

void screen_last_words(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    tell(COLOUR_ALARM, boot_log_last_words, format, values);
    va_end(values);
}

void screen_progress(const char *format, ...)
{
    char text[MAX_TEXT_SIZE];
    va_list values;

    if (!framebuffer.rows)
        return;
    va_start(values, format);
    size_t length = format_list(text, sizeof(text), format, values);
    va_end(values);
    framebuffer_draw_row(&framebuffer, framebuffer.rows - 1,
                         (struct bytes){(const u8 *)text, length}, COLOUR_PLAIN);
}
