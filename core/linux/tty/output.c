/* The line discipline, from the program to the screen. */

#include "core/linux/tty/terminal.h"

#define TAB_WIDTH 8
#define PIECE     256
#define DELETE    0x7f

static bool takes_a_column(const struct terminal *terminal, u8 character)
{
    bool continues = terminal->modes.c_iflag & IUTF8 && (character & 0xc0) == 0x80;

    return character >= ' ' && character != DELETE && !continues;
}

/* Stores what stands for the character, which is TAB_WIDTH bytes at most. Returns how many. */
static size_t translate(struct terminal *terminal, u8 character, u8 *to)
{
    u32 modes = terminal->modes.c_oflag;
    size_t size = 0, spaces = TAB_WIDTH - terminal->column % TAB_WIDTH;

    if (character == '\r' && modes & ONOCR && !terminal->column)
        return 0;
    if (character == '\r' && modes & OCRNL)
        character = '\n';
    else if (character == '\n' && modes & ONLCR)
        to[size++] = '\r';
    if (modes & OLCUC && character >= 'a' && character <= 'z')
        character -= 'a' - 'A';
    to[size++] = character;

    if (to[0] == '\r' || (character == '\n' && modes & ONLRET))
        terminal->column = terminal->line_column = 0;
    else if (character == '\b')
        terminal->column -= terminal->column > 0;
    else
        terminal->column += character == '\t' ? (u32)spaces : takes_a_column(terminal, character);

    if (character == '\t' && (modes & TABDLY) == XTABS) {
        for (size = 0; size < spaces; size++)
            to[size] = ' ';
    }
    return size;
}

bool terminal_show(struct terminal *terminal, struct bytes text)
{
    for (size_t done = 0; done < text.size;) {
        u8 piece[PIECE];
        size_t size = 0;

        for (; done < text.size && size + TAB_WIDTH <= sizeof(piece); done++) {
            piece[size] = text.data[done];
            size += terminal->modes.c_oflag & OPOST ? translate(terminal, piece[size], piece + size)
                                                    : 1;
        }

        struct transfer transfer = transfer_in_kernel(piece, size);
        if (queue_append(&terminal->shown, &transfer, size))
            return false;
        readiness_signal(&terminal->master_readiness, POLLIN);
    }
    return true;
}

bool terminal_takes_output(const struct terminal *terminal)
{
    return !terminal->is_stopped && terminal->shown.size < SHOWN_CAPACITY;
}

void terminal_drop_output(struct terminal *terminal, size_t size)
{
    queue_drop(&terminal->shown, size);
    readiness_signal(&terminal->slave_readiness, POLLOUT);
}

void terminal_set_stopped(struct terminal *terminal, bool is_stopped)
{
    if (terminal->is_stopped && !is_stopped)
        readiness_signal(&terminal->slave_readiness, POLLOUT);
    terminal->is_stopped = is_stopped;
}
