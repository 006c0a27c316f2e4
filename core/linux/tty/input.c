/* The line discipline, from the keyboard to the program. */

#include "core/base/clock.h"
#include "core/linux/clocks.h"
#include "core/linux/tty/job_control.h"
#include "lib/string.h"

#define LONGEST_LINE     4095
#define ENDS_LINE        0x100
#define IS_END_OF_FILE   0x200 /* which is not read */
#define DELETE           0x7f
#define CONTROL_BIT      0x40
#define TAB_WIDTH        8
#define NS_PER_TIME_UNIT (100 * NS_PER_MS) /* of VTIME */

static u16 *cell_at(const struct terminal *terminal, size_t count)
{
    return &terminal->typed.cells[count % TYPED_CAPACITY];
}

static bool is_key(const struct terminal *terminal, size_t key, u8 character)
{
    return character && terminal->modes.c_cc[key] == character;
}

static bool is_extended_key(const struct terminal *terminal, size_t key, u8 character)
{
    return terminal_has(terminal, IEXTEN) && is_key(terminal, key, character);
}

static bool is_control(u8 character)
{
    return (character < ' ' && character != '\t') || character == DELETE;
}

/* An echo that nobody reads is lost. */
static void echo_bytes(struct terminal *terminal, const void *bytes, size_t size)
{
    if (terminal->shown.size < 2 * SHOWN_CAPACITY)
        terminal_show(terminal, (struct bytes){bytes, size});
}

static void echo_text(struct terminal *terminal, const char *text)
{
    if (terminal_has(terminal, ECHO))
        echo_bytes(terminal, text, strlen(text));
}

static void echo(struct terminal *terminal, u8 character)
{
    if (!terminal_has(terminal, ECHO))
        return;
    if (terminal_has(terminal, ECHOCTL) && is_control(character))
        echo_bytes(terminal, (u8[]){'^', character ^ CONTROL_BIT}, 2);
    else
        echo_bytes(terminal, &character, 1);
}

static void store(struct terminal *terminal, u16 cell)
{
    struct typed *typed = &terminal->typed;
    bool finishes = cell & ENDS_LINE || !terminal_has(terminal, ICANON);

    if (finishes || typed->written - typed->finished < LONGEST_LINE)
        *cell_at(terminal, typed->written++) = cell;
    if (finishes) {
        typed->finished = typed->written;
        readiness_signal(&terminal->slave_readiness, POLLIN);
    }
}

static bool continues_character(const struct terminal *terminal, u8 byte)
{
    return terminal->modes.c_iflag & IUTF8 && (byte & 0xc0) == 0x80;
}

static u32 column_after(const struct terminal *terminal, u32 column, u8 character)
{
    if (character == '\t')
        return column + TAB_WIDTH - column % TAB_WIDTH;
    if (is_control(character))
        return column + (terminal_has(terminal, ECHOCTL) ? 2 : 0);
    return column + !continues_character(terminal, character);
}

static u8 last_typed(const struct terminal *terminal)
{
    return (u8)*cell_at(terminal, terminal->typed.written - 1);
}

static bool is_line_empty(const struct terminal *terminal)
{
    return terminal->typed.written == terminal->typed.finished;
}

static void erase_one(struct terminal *terminal, bool on_screen)
{
    struct typed *typed = &terminal->typed;
    u32 column = terminal->line_column;
    u8 erased;

    do {
        erased = last_typed(terminal);
        typed->written--;
    } while (!is_line_empty(terminal) && continues_character(terminal, erased));

    for (size_t i = typed->finished; erased == '\t' && i < typed->written; i++)
        column = column_after(terminal, column, (u8)*cell_at(terminal, i));
    for (u32 end = column_after(terminal, column, erased); on_screen && column < end; column++)
        echo_text(terminal, erased == '\t' ? "\b" : "\b \b");
}

static bool is_in_word(u8 character)
{
    u8 lower = character | ('a' - 'A');

    return (lower >= 'a' && lower <= 'z') || (character >= '0' && character <= '9') ||
           character == '_' || character > DELETE;
}

static void erase_word(struct terminal *terminal)
{
    while (!is_line_empty(terminal) && !is_in_word(last_typed(terminal)))
        erase_one(terminal, true);
    while (!is_line_empty(terminal) && is_in_word(last_typed(terminal)))
        erase_one(terminal, true);
}

static void erase_line(struct terminal *terminal, u8 key)
{
    u32 needed = ECHOE | ECHOK | ECHOKE;
    bool on_screen = (terminal->modes.c_lflag & needed) == needed;

    if (!on_screen && !is_line_empty(terminal)) {
        echo(terminal, key);
        echo_text(terminal, terminal_has(terminal, ECHOK) ? "\n" : "");
    }
    while (!is_line_empty(terminal))
        erase_one(terminal, on_screen);
}

static void reprint(struct terminal *terminal, u8 key)
{
    echo(terminal, key);
    echo_text(terminal, "\n");
    for (size_t i = terminal->typed.finished; i < terminal->typed.written; i++)
        echo(terminal, (u8)*cell_at(terminal, i));
}

/* False for an ordinary character. */
static bool edit_line(struct terminal *terminal, u8 character)
{
    if (is_key(terminal, VERASE, character)) {
        if (is_line_empty(terminal))
            return true;
        erase_one(terminal, terminal_has(terminal, ECHOE));
        if (!terminal_has(terminal, ECHOE))
            echo(terminal, character);
    } else if (is_key(terminal, VKILL, character)) {
        erase_line(terminal, character);
    } else if (is_extended_key(terminal, VWERASE, character)) {
        erase_word(terminal);
    } else if (is_extended_key(terminal, VLNEXT, character)) {
        terminal->typed.is_quoting = true;
        echo_text(terminal, terminal_has(terminal, ECHOCTL) ? "^\b" : "");
    } else if (is_extended_key(terminal, VREPRINT, character) && terminal_has(terminal, ECHO)) {
        reprint(terminal, character);
    } else if (character == '\n') {
        if (terminal_has(terminal, ECHO | ECHONL))
            echo_bytes(terminal, "\n", 1);
        store(terminal, character | ENDS_LINE);
    } else if (is_key(terminal, VEOF, character)) {
        store(terminal, IS_END_OF_FILE | ENDS_LINE);
    } else if (is_key(terminal, VEOL, character) || is_extended_key(terminal, VEOL2, character)) {
        echo(terminal, character);
        store(terminal, character | ENDS_LINE);
    } else {
        return false;
    }
    return true;
}

static int signal_for(const struct terminal *terminal, u8 character)
{
    if (is_key(terminal, VINTR, character))
        return SIGINT;
    if (is_key(terminal, VQUIT, character))
        return SIGQUIT;
    return is_key(terminal, VSUSP, character) ? SIGTSTP : 0;
}

/* The keys that stop and start output, or send a signal. False for any other. */
static bool obey(struct terminal *terminal, u8 character)
{
    u32 modes = terminal->modes.c_iflag;
    int number = terminal_has(terminal, ISIG) ? signal_for(terminal, character) : 0;

    if (modes & IXON &&
        (is_key(terminal, VSTART, character) || is_key(terminal, VSTOP, character))) {
        terminal_set_stopped(terminal, !is_key(terminal, VSTART, character));
        return true;
    }
    if (modes & IXON && (number || modes & IXANY))
        terminal_set_stopped(terminal, false);
    if (!number)
        return false;
    terminal_signal_foreground(terminal, number);
    if (!terminal_has(terminal, NOFLSH))
        terminal_drop_input(terminal);
    echo(terminal, character);
    return true;
}

void terminal_type(struct terminal *terminal, u8 character)
{
    u32 modes = terminal->modes.c_iflag;
    bool is_quoted = terminal->typed.is_quoting, was_return = character == '\r';

    terminal->typed.is_quoting = false;
    if (modes & ISTRIP)
        character &= DELETE;
    if (modes & IUCLC && terminal_has(terminal, IEXTEN) && character >= 'A' && character <= 'Z')
        character += 'a' - 'A';
    if (!is_quoted) {
        if (obey(terminal, character) || (was_return && modes & IGNCR))
            return;
        if (was_return && modes & ICRNL)
            character = '\n';
        else if (character == '\n' && modes & INLCR)
            character = '\r';
        if (terminal_has(terminal, ICANON) && edit_line(terminal, character))
            return;
    }
    if (is_line_empty(terminal))
        terminal->line_column = terminal->column;
    if (was_return && character == '\n')
        echo_text(terminal, "\n");
    else
        echo(terminal, character);
    store(terminal, character);
}

bool terminal_takes_input(const struct terminal *terminal)
{
    return terminal->typed.written - terminal->typed.read < TYPED_CAPACITY;
}

static size_t finished_count(const struct terminal *terminal)
{
    return terminal->typed.finished - terminal->typed.read;
}

size_t terminal_input_ready(const struct terminal *terminal)
{
    size_t count = 0;

    for (size_t i = terminal->typed.read; i < terminal->typed.finished; i++)
        count += !(*cell_at(terminal, i) & IS_END_OF_FILE);
    return count;
}

bool terminal_has_input(const struct terminal *terminal)
{
    const cc_t *keys = terminal->modes.c_cc;
    bool counts = !terminal_has(terminal, ICANON) && !keys[VTIME] && keys[VMIN];

    return finished_count(terminal) >= (counts ? keys[VMIN] : 1u);
}

/* What is finished, as far as it fits and up to the end of a line. False for a bad address. */
static bool take_finished(struct terminal *terminal, struct transfer *to)
{
    u16 cell = 0;

    while (finished_count(terminal) && !(cell & ENDS_LINE)) {
        cell = *cell_at(terminal, terminal->typed.read);
        if (!(cell & IS_END_OF_FILE) && !to->left)
            break;
        if (!(cell & IS_END_OF_FILE) && !transfer_give(to, &(u8){(u8)cell}, 1))
            return false;
        terminal->typed.read++;
    }
    readiness_signal(&terminal->master_readiness, POLLOUT);
    return true;
}

/* Outside canonical mode, VTIME counts from the last byte; or from the call, if VMIN is 0. */
static u64 deadline_for_more(const struct terminal *terminal, size_t done)
{
    const cc_t *keys = terminal->modes.c_cc;

    if (terminal_has(terminal, ICANON) || (keys[VMIN] && !(done && keys[VTIME])))
        return TIME_NEVER;
    return deadline_after(keys[VTIME] * NS_PER_TIME_UNIT);
}

s64 terminal_read(struct file *slave, struct transfer *to)
{
    struct terminal *terminal = slave->state;
    size_t size = to->left;
    s64 error = 0;

    while (to->left && !error && !terminal->is_hung_up) {
        const cc_t *keys = terminal->modes.c_cc;
        bool is_canonical = terminal_has(terminal, ICANON);

        if (finished_count(terminal)) {
            error = take_finished(terminal, to) ? 0 : -EFAULT;
            if (is_canonical || size - to->left >= keys[VMIN])
                break;
        } else if (!is_canonical && !keys[VMIN] && !keys[VTIME]) {
            break;
        } else if (to->never_wait || slave->flags & O_NONBLOCK) {
            error = -EAGAIN;
        } else {
            error = readiness_wait(&terminal->slave_readiness, POLLIN,
                                   deadline_for_more(terminal, size - to->left));
        }
    }
    return count_or_error(size - to->left, error == -ETIMEDOUT ? 0 : error);
}

void terminal_drop_input(struct terminal *terminal)
{
    terminal->typed.read = terminal->typed.finished = terminal->typed.written;
    readiness_signal(&terminal->master_readiness, POLLOUT);
}

void terminal_set_modes(struct terminal *terminal, const struct termios *modes)
{
    struct typed *typed = &terminal->typed;

    /* What was typed in the other mode becomes one run of bytes. */
    if ((modes->c_lflag ^ terminal->modes.c_lflag) & ICANON) {
        for (size_t i = typed->read; i < typed->written; i++)
            *cell_at(terminal, i) &= UINT8_MAX;
        if (modes->c_lflag & ICANON && typed->written > typed->read)
            *cell_at(terminal, typed->written - 1) |= ENDS_LINE;
        typed->finished = typed->written;
        typed->is_quoting = false;
    }
    if (terminal->modes.c_iflag & ~modes->c_iflag & IXON)
        terminal_set_stopped(terminal, false);
    terminal->modes = *modes;
    readiness_signal(&terminal->slave_readiness, POLLIN);
}
