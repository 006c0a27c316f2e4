#include "host/report/screen.h"

#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/util/text.h"

#define USUAL_WIDTH   80
#define LEAST_ROOM    12
#define HOT_PERCENT   10.0
#define WARM_PERCENT  1.0
#define DEFAULT_PAGER "if command -v less >/dev/null; then exec less; else exec cat; fi"

static pid_t pager;

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);

    return value && *value;
}

static size_t terminal_width(void)
{
    struct winsize size;

    return !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : USUAL_WIDTH;
}

static void wait_for_pager(void)
{
    signal(SIGINT, SIG_IGN);
    fflush(stdout);
    close(STDOUT_FILENO);
    waitpid(pager, NULL, 0);
}

/* Quitting the pager early ends this command by SIGPIPE, as it does git. */
static void start_pager(void)
{
    const char *chosen = getenv("BARETRACE_PAGER") ?: getenv("PAGER") ?: DEFAULT_PAGER;
    char *words[] = {"sh", "-c", (char *)chosen, NULL};
    posix_spawn_file_actions_t actions;
    int ends[2];

    if (!*chosen || pipe(ends))
        return;
    setenv("LESS", "FRX", false); /* leave at once if it all fits; keep the colours */
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addclose(&actions, ends[0]);
    posix_spawn_file_actions_addclose(&actions, ends[1]);
    if (!posix_spawn(&pager, "/bin/sh", &actions, NULL, words, environ)) {
        dup2(ends[1], STDOUT_FILENO);
        atexit(wait_for_pager);
    }
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    close(ends[1]);
}

struct screen screen_open(bool may_page)
{
    if (!isatty(STDOUT_FILENO))
        return (struct screen){.out = stdout, .width = SIZE_MAX};

    bool is_dumb = !strcmp(getenv("TERM") ?: "dumb", "dumb");
    struct screen screen = {
        .out = stdout, .width = terminal_width(), .colour = !is_dumb && !is_set("NO_COLOR")};

    if (may_page && !is_dumb)
        start_pager();
    return screen;
}

void screen_style(const struct screen *screen, enum style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "0", [STYLE_HEADING] = "1", [STYLE_FAINT] = "2",
        [STYLE_HOT] = "31",  [STYLE_WARM] = "33",   [STYLE_COLD] = "34",
    };

    if (screen->colour)
        fprintf(screen->out, "\033[%sm", codes[style]);
}

void screen_print(const struct screen *screen, enum style style, const char *format, ...)
{
    va_list values;

    screen_style(screen, style);
    va_start(values, format);
    vfprintf(screen->out, format, values);
    va_end(values);
    screen_style(screen, STYLE_PLAIN);
}

void screen_print_wrapped(const struct screen *screen, size_t indent, const char *text)
{
    char *words = xstrdup(text), *rest = words;
    size_t room = screen_room(screen, indent), used = 0;

    for (const char *word; (word = strsep(&rest, " "));) {
        if (used && used + 1 + text_width(word) > room) {
            fprintf(screen->out, "\n%*s", (int)indent, "");
            used = 0;
        } else if (word != words) {
            putc(' ', screen->out);
            used++;
        }
        used += text_print_fitted(screen->out, word, room);
    }
    putc('\n', screen->out);
    free(words);
}

size_t screen_room(const struct screen *screen, size_t used)
{
    return screen->width > used + LEAST_ROOM ? screen->width - used : LEAST_ROOM;
}

enum style style_of_percent(double share)
{
    return share >= HOT_PERCENT ? STYLE_HOT : share >= WARM_PERCENT ? STYLE_WARM : STYLE_PLAIN;
}
