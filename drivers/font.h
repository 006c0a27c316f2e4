/* A small font for printable ASCII. */
#pragma once

#include "lib/types.h"

#define GLYPH_WIDTH  5
#define GLYPH_HEIGHT 8

/* One row of a character, its left dot in bit 0. An unknown character is drawn as '?'. */
unsigned glyph_dots(u8 character, unsigned row);
