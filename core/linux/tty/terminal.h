/*
 * A pseudo-terminal: what the master writes is typed, and what the slave writes is shown. Results
 * are counts or 0, or minus an errno. It all needs the kernel lock.
 */
#pragma once

#include <asm/termios.h>

#include "core/linux/fs/byte_queue.h"
#include "core/linux/fs/file.h"

#define TYPED_CAPACITY 16384
#define SHOWN_CAPACITY (16 * KIB)

/* A ring of characters, each with marks above its byte. The counts are of characters ever. */
struct typed {
    u16 *cells;
    size_t read, finished, written; /* those from `finished` on can still be erased */
    bool is_quoting;                /* the next character means only itself */
};

struct terminal {
    struct list_link link;
    u32 number;
    struct node *node; /* the slave's */
    struct termios modes;
    struct winsize window;

    struct typed typed;
    struct byte_queue shown;
    u32 column, line_column; /* of the cursor, and of the start of the line being typed */
    bool is_stopped;         /* by Ctrl-S or tcflow() */

    struct readiness master_readiness, slave_readiness;
    u32 slaves;
    bool is_locked, had_slave, is_hung_up;
    u32 session, foreground; /* 0 unless it controls a session */
};

static inline bool terminal_has(const struct terminal *terminal, u32 local_modes)
{
    return terminal->modes.c_lflag & local_modes;
}

/* input.c */
bool terminal_takes_input(const struct terminal *terminal);
void terminal_type(struct terminal *terminal, u8 character);
size_t terminal_input_ready(const struct terminal *terminal);
bool terminal_has_input(const struct terminal *terminal);
s64 terminal_read(struct file *slave, struct transfer *to);
void terminal_drop_input(struct terminal *terminal);
void terminal_set_modes(struct terminal *terminal, const struct termios *modes);

/* output.c. What finds no memory is lost, and then it returns false. */
bool terminal_show(struct terminal *terminal, struct bytes text);
bool terminal_takes_output(const struct terminal *terminal);
void terminal_drop_output(struct terminal *terminal, size_t size);
void terminal_set_stopped(struct terminal *terminal, bool is_stopped);

/* requests.c: the ioctls that both sides have. */
s64 terminal_ioctl(struct file *file, bool is_master, u32 request, u64 argument);

/* What a new terminal starts with. */
extern const struct termios usual_modes;
