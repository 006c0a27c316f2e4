/* Text on screens whose pixels are described by bit masks, which OVMF never offers. */
#include "tests/unit/unit.h"

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "drivers/font.c"
#include "drivers/framebuffer.c"
/* NOLINTEND(bugprone-suspicious-include) */

#define WIDTH  (2 * CELL_WIDTH)
#define STRIDE (WIDTH + 4)

/* Each pixel of "H" in 0xff6060 must be `ink` or black, as the font has it. */
static void assert_draws(u32 size, u32 red, u32 green, u32 blue, u32 ink)
{
    struct boot_screen screen = {1, WIDTH, CELL_HEIGHT, STRIDE, size, red, green, blue};
    u8 *memory = test_calloc((size_t)STRIDE * CELL_HEIGHT, size);
    struct framebuffer framebuffer;

    framebuffer_open(&framebuffer, &screen, memory);
    framebuffer_draw_row(&framebuffer, 0, (struct bytes){(const u8 *)"H", 1}, 0xff6060);
    for (size_t y = 0; y < CELL_HEIGHT; y++) {
        for (size_t x = 0; x < STRIDE; x++) {
            u32 expected = glyph_dots('H', (unsigned)y) & BIT(x) ? ink : 0;

            assert_memory_equal(memory + (y * STRIDE + x) * size, &expected, size);
        }
    }
    test_free(memory);
}

static void test_colours_are_fitted_to_the_masks(void **state)
{
    (void)state;
    assert_draws(4, 0xff0000, 0xff00, 0xff, 0xff6060);
    assert_draws(3, 0xff, 0xff00, 0xff0000, 0x6060ff);
    assert_draws(2, 0xf800, 0x7e0, 0x1f, 31 << 11 | 24 << 5 | 12);
    assert_draws(4, 0x3ff00000, 0xffc00, 0x3ff, 1023 << 20 | 385 << 10 | 385);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_colours_are_fitted_to_the_masks)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
