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

static u32 pixel_of(const struct framebuffer *framebuffer, u32 colour)
{
    return framebuffer->screen.red_first ? __builtin_bswap32(colour) >> 8 : colour;
}

void framebuffer_draw_row(const struct framebuffer *framebuffer, unsigned row, struct bytes text,
                          u32 colour)
{
    unsigned scale = framebuffer->scale;
    u32 ink = pixel_of(framebuffer, colour);

    for (unsigned y = 0; y < CELL_HEIGHT * scale; y++) {
        size_t line = (size_t)row * CELL_HEIGHT * scale + y;
        u32 *pixel = framebuffer->pixels + line * framebuffer->screen.pixels_per_line;

        for (unsigned column = 0; column < framebuffer->columns; column++) {
            unsigned dots = column < text.size ? glyph_dots(text.data[column], y / scale) : 0;

            for (unsigned x = 0; x < CELL_WIDTH; x++, dots >>= 1)
                for (unsigned copy = 0; copy < scale; copy++)
                    *pixel++ = dots & 1 ? ink : 0;
        }
    }
}
