#include "host/link/console.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/link/console_command.h"
#include "host/link/console_socket.h"
#include "host/link/console_tty.h"
#include "host/pack/stick.h"
#include "host/util/clock.h"
#include "host/util/compression.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "lib/link/window.h"
#include "lib/string.h"

#define PULSE_TIMEOUT  (1500 * NS_PER_MS)
#define PULSE_CHECK_US 5000

static int descriptor = -1;

static const char *after_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) ? NULL : name + strlen(prefix);
}

static struct console over_line(const struct console_request *request, enum link_encoding encoding)
{
    struct connection_options options = {
        .encoding = encoding,
        .speaks_first = request->sends_jobs,
        .skips_backlog = request->sends_jobs,
        .overhears = !request->sends_jobs,
    };

    /* Statuses are all that a listener sends: not worth a line test. */
    if (!request->sends_jobs)
        options.encoding = ENCODING_TEXT;
    fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK);
    return (struct console){connection_over_descriptors(descriptor, descriptor, &options), "serial",
                            true, 0, false};
}

static struct console over_log(int input, u64 size)
{
    struct connection_options options = {.overhears = true};

    return (struct console){connection_over_descriptors(input, -1, &options), "serial", false, size,
                            false};
}

static struct console over_stick(const char *name)
{
    u64 size;

    descriptor = stick_read_runs(name, &size);

    struct console console = over_log(descriptor, size);
    console.transport = "stick";
    return console;
}

/* As QEMU makes it, and as it stays until the kernel has started. */
static bool is_blank_window(struct bytes content)
{
    static const u8 zeros[WINDOW_HEADER_SIZE];

    return content.size >= WINDOW_MIN_SIZE && is_power_of_two(content.size) &&
           memcmp(content.data, zeros, sizeof(zeros)) == 0;
}

static bool has_pulse(const struct window *window)
{
    u64 pulse = window_pulse(window), deadline = monotonic_ns() + PULSE_TIMEOUT;

    while (window_pulse(window) == pulse && monotonic_ns() < deadline)
        usleep(PULSE_CHECK_US);
    return window_pulse(window) != pulse;
}

static struct console over_window(const char *name, bool is_live, u64 size)
{
    int writable = is_live ? open(name, O_RDWR | O_CLOEXEC) : -1;
    struct connection_options options = {.overhears = true, .is_dump = writable < 0};

    if (is_live && writable < 0)
        log_warning("cannot write to %s: %m; reading only what it holds now", name);

    struct connection *connection =
        connection_over_window(options.is_dump ? descriptor : writable, &options);
    if (writable >= 0)
        close(writable);
    return (struct console){connection, "shm", !options.is_dump, options.is_dump ? size : 0, false};
}

static struct console over_file(const char *name)
{
    struct bytes content;
    struct window window;
    struct console console;

    if (!map_descriptor(descriptor, &content))
        fail("cannot read %s: %m", name);
    if (content.size >= TRACE_MAGIC_SIZE && !memcmp(content.data, TRACE_MAGIC, TRACE_MAGIC_SIZE))
        fail("%s is a trace already; read it with `baretrace report -i %s`", name, name);
    refuse_compressed(name, content);
    if (window_find(&window, (void *)content.data, content.size))
        console = over_window(name, has_pulse(&window), 0);
    else if (is_blank_window(content))
        console = over_window(name, true, 0);
    else
        console = over_log(descriptor, content.size);
    unmap_file(content);
    return console;
}

static void refuse_baud(const struct console_request *request)
{
    if (request->baud)
        fail("--baud has no effect on %s, which is not a tty; set the rate where the serial line "
             "is",
             request->name);
}

static _Noreturn void refuse_one_way(const char *name)
{
    fail("--target %s: a job needs a line that runs both ways; name a tty, tcp:HOST:PORT or "
         "exec:COMMAND",
         name);
}

static struct console open_path(const struct console_request *request)
{
    const char *name = request->name;
    struct stat status;

    if (stat(name, &status))
        fail("cannot open %s: %m; a console is a tty, tcp:HOST:PORT, exec:COMMAND%s", name,
             request->sends_jobs ? "" : ", a saved log or a memory window");
    if (S_ISCHR(status.st_mode)) {
        descriptor = tty_open(name, request->baud ? request->baud : DEFAULT_BAUD);
        return over_line(request, request->encoding);
    }
    refuse_baud(request);
    if (S_ISSOCK(status.st_mode)) {
        descriptor = socket_open_local(name);

        struct console console = over_line(request, request->encoding);
        console.is_local_socket = true;
        return console;
    }
    if (request->sends_jobs)
        refuse_one_way(name);
    if (is_stick(name))
        return over_stick(name);
    if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
        fail("%s is a %s; name a tty, a saved log, a memory window, or a stick that `image "
             "--to-stick` made",
             name, S_ISDIR(status.st_mode) ? "folder" : "disk");
    descriptor = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        fail("cannot open %s: %m", name);
    return S_ISFIFO(status.st_mode) ? over_log(descriptor, 0) : over_file(name);
}

struct console console_open(const struct console_request *request)
{
    const char *address = after_prefix(request->name, "tcp:");
    const char *command = after_prefix(request->name, "exec:");

    if (!address && !command && strcmp(request->name, "-") != 0)
        return open_path(request);
    refuse_baud(request);
    if (address) {
        descriptor = socket_open_tcp(address);
        return over_line(request, request->encoding);
    }
    if (command) {
        /* Such a command acts on control characters, so even a line test may end it. */
        descriptor = command_open(command);
        return over_line(request,
                         request->encoding == ENCODING_AUTO ? ENCODING_TEXT : request->encoding);
    }
    if (request->sends_jobs)
        refuse_one_way(request->name);
    if (isatty(STDIN_FILENO))
        fail("stdin is a terminal; pipe a console's output in, or name the console");
    return over_log(STDIN_FILENO, 0);
}

bool console_pump(struct console *console)
{
    struct pollfd entries[CONNECTION_POLL_COUNT];

    poll(entries, CONNECTION_POLL_COUNT, connection_prepare_poll(console->connection, entries));
    return connection_pump(console->connection);
}

void console_close(struct console *console)
{
    connection_close(console->connection);
    tty_restore();
    if (descriptor >= 0)
        close(descriptor);
    descriptor = -1;
    command_end();
    *console = (struct console){0};
}
