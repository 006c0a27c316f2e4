/* Text on a linear frame buffer, which is only ever written: reading one is very slow. */
#pragma once

#include "lib/boot_info.h"

/* As 0xRRGGBB. */
#define COLOUR_PLAIN 0xd0d0d0
#define COLOUR_ALARM 0xff6060

struct framebuffer {
    u8 *pixels;
    struct boot_screen screen;
    unsigned scale;
    unsigned columns, rows;
};

/* `pixels` maps the screen. Nothing is drawn. */
void framebuffer_open(struct framebuffer *framebuffer, const struct boot_screen *screen,
                      void *pixels);

/* Replaces one row with as much of `text` as fits. */
void framebuffer_draw_row(const struct framebuffer *framebuffer, unsigned row, struct bytes text,
                          u32 colour);
