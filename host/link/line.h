/* What a connection runs over: descriptors, or a memory window. No call waits. */
#pragma once

#include "lib/link/window.h"

struct line {
    int input, output; /* -1 for none */
    bool ended;

    void *memory; /* the mapped file of a window */
    size_t memory_size;
    bool is_dump;
    bool window_found;
    struct window window;
};

struct line line_over_descriptors(int input, int output);

/* A dump is never written to, and ends when it has been read. */
struct line line_over_window(int file, bool is_dump);

size_t line_read(struct line *line, u8 *out, size_t capacity);

/* Returns how much went. With no return path, all of it goes nowhere. */
size_t line_write(struct line *line, struct bytes bytes);

void line_close(struct line *line);
