#include "drivers/framebuffer.h"

#include "drivers/font.h"

#define CELL_WIDTH  (GLYPH_WIDTH + 1)
#define CELL_HEIGHT (GLYPH_HEIGHT + 2)
#define MIN_COLUMNS 100

void framebuffer_open(struct framebuffer *framebuffer, const struct boot_screen *screen,
                      void *pixels)
{
    unsigned scale = MAX(screen->width / (MIN_COLUMNS * CELL_WIDTH), 1);

    *framebuffer = (struct framebuffer){
        .pixels = pixels,
        .screen = *screen,
        .scale = scale,
        .columns = screen->width / (CELL_WIDTH * scale),
        .rows = screen->height / (CELL_HEIGHT * scale),
    };
}

/* `level` is out of 255. */
static u32 channel_of(u32 mask, u64 level)
{
    u32 step = MAX(mask & -mask, 1);

    return (u32)((mask / step * level + UINT8_MAX / 2) / UINT8_MAX) * step;
}

static u32 pixel_of(const struct boot_screen *screen, u32 colour)
{
    return channel_of(screen->red, bit_field(colour, 23, 16)) |
           channel_of(screen->green, bit_field(colour, 15, 8)) |
           channel_of(screen->blue, bit_field(colour, 7, 0));
}

static void put_pixel(u8 *place, u32 value, size_t size)
{
    if (size == sizeof(value)) {
        *(u32 *)place = value;
        return;
    }
    for (size_t i = 0; i < size; i++, value >>= 8)
        place[i] = (u8)value;
}

void framebuffer_draw_row(const struct framebuffer *framebuffer, unsigned row, struct bytes text,
                          u32 colour)
{
    unsigned scale = framebuffer->scale;
    size_t size = framebuffer->screen.pixel_size;
    u32 ink = pixel_of(&framebuffer->screen, colour);

    for (unsigned y = 0; y < CELL_HEIGHT * scale; y++) {
        size_t line = (size_t)row * CELL_HEIGHT * scale + y;
        u8 *pixel = framebuffer->pixels + line * framebuffer->screen.pixels_per_line * size;

        for (unsigned column = 0; column < framebuffer->columns; column++) {
            unsigned dots = column < text.size ? glyph_dots(text.data[column], y / scale) : 0;

            for (unsigned x = 0; x < CELL_WIDTH; x++, dots >>= 1)
                for (unsigned copy = 0; copy < scale; copy++, pixel += size)
                    put_pixel(pixel, dots & 1 ? ink : 0, size);
        }
    }
}
